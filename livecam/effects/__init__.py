"""What `--effect` finds in a frame. `overlay.effects` draws it."""

from collections.abc import Callable, Iterable
from typing import Any

from livecam.effects import faces, features
from livecam.frame import Frame
from livecam.marks import Marks
from livecam.options import Effect, checked_choice


class Effects:
    def __init__(self, names: Iterable[str], tray: dict[str, Any], background: bool) -> None:
        """`tray` holds the arguments of `tray.counting.Sorter`."""
        self._tray, self._background = tray, background
        wanted = [names] if isinstance(names, str) else [*names]
        wanted += [Effect.TRAY] * bool(tray["tray_model"])
        chosen = [checked_choice("effect", name, Effect) for name in wanted]
        self._finders = {effect: self._finder(effect) for effect in chosen}

    def toggle(self, effect: Effect) -> None:
        if not self._finders.pop(effect, None):
            self._finders[effect] = self._finder(effect)

    def find(self, frame: Frame) -> Marks | None:
        found = {effect.value: find(frame) for effect, find in self._finders.items()}
        return Marks(**found) if found else None

    def _finder(self, effect: Effect) -> Callable[[Frame], Any]:
        if effect == Effect.TRAY:
            from livecam.tray.live import TrayWatcher

            return TrayWatcher(self._background, **self._tray).update
        if effect == Effect.FACES:
            return faces.FaceFollower(self._background).update
        return features.edges if effect == Effect.EDGES else features.corners
