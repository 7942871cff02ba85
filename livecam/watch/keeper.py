"""What keeps a folder up to date while it is watched or served: its rows, its files, its disk."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from livecam.archive import clips, listing, publishing
from livecam.archive.live import lack_of_room
from livecam.archive.placing import place_new_footage
from livecam.archive.store import LOCK_POLL_SECONDS, Store
from livecam.errors import BusyError, OutputError, reason
from livecam.options import WorkerOptions
from livecam.runtime.progress import no_progress
from livecam.runtime.threads import Ration, use_one_core
from livecam.runtime.workers import open_workers

_ROUND_SECONDS = 0.5
# Shares of one core. The tables of a large folder are therefore written only every few minutes.
_PLACING_SHARE, _PUBLISHING_SHARE = 0.1, 0.02
_LEAST_PUBLISHING_SECONDS = 3.0
# Tables that take longer to write are left to the background, also after a correction.
_QUICK_ROWS = 1000

log = logging.getLogger(__name__)


class Keeper:
    def __init__(self, store: Store, free_bytes: float | None = None) -> None:
        self.store = store
        self.problems: dict[str, str] = {}
        """By the job that has each."""
        self.lack_of_room: str | None = None
        self._free_bytes = free_bytes
        self._placing = Ration(_PLACING_SHARE)
        self._publishing = Ration(_PUBLISHING_SHARE, _LEAST_PUBLISHING_SECONDS)
        self._published: int | None = None
        self._taken_stamp: int | None = None
        self._clips_are_current = True
        self._stop = threading.Event()
        self._threads: list[threading.Thread] = []

    @contextmanager
    def running(self) -> Iterator[None]:
        self.repeat("rows", self._update_rows)
        self.repeat("files", self._update_files)
        try:
            yield
        finally:
            self._stop.set()
            for thread in self._threads:
                thread.join()
            with suppress(BusyError):
                listing.bring_up_to_date(self.store)
                self._publish_if_changed()

    def repeat(self, name: str, work: Callable[[], object]) -> None:
        """On a thread of its own, until the end. A failure is told once, and it is tried again."""

        def rounds() -> None:
            use_one_core()
            while not self._stop.is_set():
                try:
                    work()
                except Exception as error:
                    self.note_problem(name, error)
                else:
                    self.note_problem(name, None)
                self._stop.wait(_ROUND_SECONDS)

        self._threads.append(threading.Thread(target=rounds, name=f"livecam-{name}", daemon=True))
        self._threads[-1].start()

    def note_problem(self, job: str, error: Exception | None) -> None:
        if error is None:
            self.problems.pop(job, None)
        elif job not in self.problems:
            self.problems[job] = reason(error)
            log.error("%s", reason(error))

    def has_room(self) -> bool:
        """For clips."""
        try:
            self.lack_of_room = lack_of_room(self.store.folder, self._free_bytes)
        except OutputError as error:
            self.lack_of_room = f"cannot be reached ({reason(error.__cause__ or error)})"
        return self.lack_of_room is None

    def after_a_change(self) -> None:
        """By the user, who may look at the tables next."""
        self._clips_are_current = False
        listing.list_next_batch(self.store)
        if self.store.last_id() <= _QUICK_ROWS:
            with suppress(OutputError), self.store.lock("files", seconds=5):
                listing.bring_up_to_date(self.store)
                self._publish_if_changed()

    def _update_rows(self) -> None:
        """New sightings do not wait for a season that is being counted again."""
        while True:
            if self._placing.is_due:
                with self._placing:
                    place_new_footage(self.store)
            if not listing.list_next_batch(self.store) or self._stop.wait(2 * LOCK_POLL_SECONDS):
                return

    def _update_files(self) -> None:
        if not self._clips_are_current:
            self._clips_are_current = True
            with open_workers(WorkerOptions(jobs=1)) as workers:
                for problem in clips.cut_clips(self.store, None, workers, no_progress):
                    log.warning("%s", problem.reason)
        if self._table_stamp() != self._taken_stamp:
            self._taken_stamp = self._table_stamp()
            if publishing.take_edits(self.store):
                self._published = None
                self._clips_are_current = False
        if self._publishing.is_due:
            self._publish_if_changed()

    def _publish_if_changed(self) -> None:
        revision = listing.revision(self.store)
        if revision != self._published or self.store.in_use:
            with self.store.lock("files"), self._publishing:
                publishing.publish(self.store)
                self._published = revision

    def _table_stamp(self) -> int | None:
        with suppress(OSError):
            return (self.store.folder / publishing.TABLE).stat().st_mtime_ns
        return None
