"""`--effect tray`."""

from typing import Any

from livecam.errors import SourceError
from livecam.frame import Frame
from livecam.threads import Sideline
from livecam.tray.counting import Sorter
from livecam.tray.tally import Tally


class TrayWatcher:
    """Counts every frame; in the `background`, as many as it can without holding one back."""

    def __init__(self, background: bool, **options: Any) -> None:
        self._sorter, self._sideline = Sorter(**options), Sideline[Tally]("tray", background)
        self._latest: tuple[Tally, tuple[int, ...]] | None = None

    def update(self, frame: Frame) -> Tally:
        taken = self._sideline.take()
        first = self._latest is None or self._latest[1] != frame.image.shape
        if first and frame.arrived:
            self._latest, taken = (Tally([]), frame.image.shape), None
        if frame.picture or (first and not frame.arrived):
            taken = self._count(frame)
        elif not self._sideline.busy:
            self._sideline.start(self._count, frame)
            taken = self._sideline.take() or taken
        if taken:
            self._latest = taken, frame.image.shape
        assert self._latest is not None
        return self._latest[0]

    def _count(self, frame: Frame) -> Tally:
        try:
            return self._sorter.count(frame.image)
        except SourceError:  # The camera is not on a tray just now.
            return Tally([])
