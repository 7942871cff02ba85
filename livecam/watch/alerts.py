"""Which sightings get an alert, and when."""

from dataclasses import dataclass
from time import monotonic

from livecam.archive.counting import counted_in
from livecam.imaging import boxes
from livecam.imaging.images import jpeg_bytes, size_of, within
from livecam.machines.areas import Areas
from livecam.machines.brands.namer import UNKNOWN
from livecam.machines.machine import Machine
from livecam.machines.tracking.recorder import TrackRecorder
from livecam.options import RenderOptions, View
from livecam.overlay.views import render
from livecam.result import FrameResult
from livecam.watch.notifier import Alert, Notifier

PICTURE = RenderOptions(view=View.ORIGINAL, hud="names,clock,areas")
_STILL_SIZE = 1280, 1280
# An alert waits this long for the machine to come into full view, and this long for its name.
_LEAST_WAIT_SECONDS, _MOST_WAIT_SECONDS = 1.0, 3.0
_REMEMBERED_SIGHTINGS = 1000


@dataclass(frozen=True)
class AlertRule:
    strangers_only: bool = False
    zone: str | None = None


@dataclass
class _Sighting:
    """One that has had no alert yet."""

    came: float
    """By `monotonic`."""
    first: float
    last: float
    """The camera's times."""
    machine: Machine
    result: FrameResult
    """That which shows it best."""
    area: float = 0.0
    counts: bool = False


class SightingAlerts:
    """One alert for each sighting of a camera, by the rules that its row will follow."""

    def __init__(self, camera: str, rule: AlertRule, notifier: Notifier) -> None:
        self._camera = camera
        self._rule = rule
        self._notifier = notifier
        self._waiting: dict[int, _Sighting] = {}
        self._settled: dict[int, None] = {}
        self._time = 0.0

    def update(self, result: FrameResult, tracks: TrackRecorder, behind_seconds: float) -> None:
        self._time = result.time
        areas = result.areas.areas if result.areas else Areas()
        for machine in result.machines:
            zones = result.areas.zones.get(machine.id, []) if result.areas else []
            is_wanted = self._rule.zone in (None, *zones) or machine.id in self._waiting
            if self._is_settled(machine.id) or not is_wanted:
                continue
            record = tracks.record_of(machine.id)
            if record is None or self._is_settled(record.machine.id):
                self._waiting.pop(machine.id, None)
                continue
            if record.machine.id != machine.id:
                self._waiting.pop(machine.id, None)
            new = _Sighting(monotonic() - behind_seconds, result.time, result.time, machine, result)
            sighting = self._waiting.setdefault(record.machine.id, new)
            sighting.last = result.time
            sighting.counts = not record.is_flicker and counted_in(record, areas) is not None
            area = boxes.area(record.path[-1, 1:])
            if area >= sighting.area or record.machine.brand != sighting.machine.brand:
                sighting.result = result
                sighting.area = area
            sighting.machine = record.machine
        self.send_those_due()

    def send_those_due(self, at_once: bool = False) -> None:
        for id, sighting in list(self._waiting.items()):
            waited = monotonic() - sighting.came
            is_gone = self._time - sighting.last >= _LEAST_WAIT_SECONDS
            is_seen = is_gone or sighting.last - sighting.first >= _LEAST_WAIT_SECONDS
            # A taught machine may at first be known only by its make.
            is_named = sighting.machine.brand is not None and not self._rule.strangers_only
            is_overdue = waited >= _MOST_WAIT_SECONDS and (is_seen or not self._rule.strangers_only)
            if self._rule.strangers_only and _is_taught(sighting.machine):
                self._settle(id)
            elif sighting.counts and (at_once or is_overdue or (is_seen and is_named)):
                self._settle(id)
                self._notifier.send(self._alert_for(sighting))
            elif is_gone and not sighting.counts:
                del self._waiting[id]

    def _is_settled(self, id: int) -> bool:
        if id not in self._settled:
            return False
        self._settled[id] = self._settled.pop(id)  # A parked machine is not forgotten.
        return True

    def _settle(self, id: int) -> None:
        del self._waiting[id]
        self._settled[id] = None
        if len(self._settled) > _REMEMBERED_SIGHTINGS:
            del self._settled[next(iter(self._settled))]

    def _alert_for(self, sighting: _Sighting) -> Alert:
        machine, result = sighting.machine, sighting.result
        kind = "machine" if machine.kind == "other" else machine.kind
        name = machine.title if machine.brand else f"{UNKNOWN} {kind}"
        zone = f", in {self._rule.zone}" if self._rule.zone else ""
        still = jpeg_bytes(render(result, PICTURE, within(size_of(result.image), _STILL_SIZE)))
        body = f"{name} came to {self._camera}{zone} at {result.frame.clock:%H:%M:%S on %Y-%m-%d}."
        return Alert(f"{self._camera}: {name}", body, still)


def _is_taught(machine: Machine) -> bool:
    """It has a name of the user's own. A make alone does not tell whose it is."""
    return machine.brand is not None and machine.brand != machine.make
