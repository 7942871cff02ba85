"""Sending alerts through Apprise, without holding up a frame."""

import logging
import threading
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from time import monotonic
from typing import Any

_FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS, _GIVE_UP_SECONDS = 1.0, 30.0, 6 * 3600.0
_MOST_WAITING_ALERTS = 200
# With Apprise's own 4 seconds, a slow receiver would get each alert again and again.
_ANSWER_SECONDS = 45.0
# After this many failures the still may be what a receiver refuses.
_TRIES_WITH_STILL = 4

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Alert:
    title: str
    body: str
    still: bytes | None = None
    is_warning: bool = False
    made: float = field(default_factory=monotonic)


def service_at(url: str) -> Any:
    """None if Apprise does not take the URL."""
    import apprise

    service = apprise.Apprise.instantiate(url)
    if service is not None and "rto=" not in url:
        service.socket_read_timeout = _ANSWER_SECONDS
    return service


class Notifier:
    """Each receiver has its own thread and queue, so one that is down delays no other."""

    def __init__(self, urls: Iterable[str]) -> None:
        self._outboxes = [_Outbox(number, url) for number, url in enumerate(urls, 1)]

    def __bool__(self) -> bool:
        return bool(self._outboxes)

    @property
    def problems(self) -> list[str]:
        return [outbox.problem for outbox in self._outboxes if outbox.problem]

    def send(self, alert: Alert) -> None:
        for outbox in self._outboxes:
            outbox.add(alert)

    def close(self, seconds: float = 3.0) -> None:
        deadline = monotonic() + seconds
        for outbox in self._outboxes:
            outbox.close(deadline)


class _Outbox:
    def __init__(self, number: int, url: str) -> None:
        import apprise

        service = service_at(url)
        self.problem: str | None = None
        self._name = f"receiver {number} ({service.service_name})"
        self._takes_stills = service.attachment_support
        self._apprise = apprise.Apprise(service)
        self._waiting = deque[Alert](maxlen=_MOST_WAITING_ALERTS)
        self._changed = threading.Condition()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name="livecam-alerts", daemon=True)
        self._thread.start()

    def add(self, alert: Alert) -> None:
        with self._changed:
            self._waiting.append(alert)
            self._changed.notify()

    def close(self, deadline: float) -> None:
        self._closed.set()
        with self._changed:
            self._changed.notify()
        self._thread.join(max(0.0, deadline - monotonic()))

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._closed.is_set())
                if not self._waiting:
                    return
                alert = self._waiting.popleft()
            self._deliver(alert)

    def _deliver(self, alert: Alert) -> None:
        failures = 0
        while monotonic() - alert.made < _GIVE_UP_SECONDS:
            still = alert.still if self._takes_stills else None
            may_drop_still = still and failures >= _TRIES_WITH_STILL
            if self._try(alert, still) or (may_drop_still and self._try(alert, None)):
                self.problem = None
                return
            if self.problem is None:
                self.problem = f"Alerts do not reach {self._name}; they will be sent again"
                log.warning("%s", self.problem)
            pause = min(_FIRST_RETRY_SECONDS * 2 ** min(failures, 10), _LONGEST_RETRY_SECONDS)
            failures += 1
            if self._closed.wait(pause):
                return

    def _try(self, alert: Alert, still: bytes | None) -> bool:
        from apprise import NotifyFormat, NotifyType
        from apprise.attachment.memory import AttachMemory

        return bool(
            self._apprise.notify(
                alert.body,
                alert.title,
                NotifyType.WARNING if alert.is_warning else NotifyType.INFO,
                NotifyFormat.TEXT,
                attach=still and AttachMemory(still, "still.jpg", "image/jpeg"),
                interpret_escapes=False,
            )
        )
