"""What `--effect` finds in a frame. `overlay.effects` draws it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from livecam.effects import faces, features
from livecam.frame import Frame
from livecam.images import Fact, Floats, Image
from livecam.options import Effect, checked_choice

if TYPE_CHECKING:
    from livecam.tray.tally import Tally


@dataclass(frozen=True, eq=False)
class Marks:
    """A field for each effect; None where it is off."""

    edges: Image | None = None
    """A mask, which may be smaller than the frame."""
    corners: Floats | None = None
    """Rows of x and y."""
    faces: "list[faces.Face] | None" = None
    tray: "Tally | None" = None

    def to_dict(self) -> dict[str, Any]:
        line: dict[str, Any] = {}
        if self.corners is not None:
            line["corners"] = len(self.corners)
        if self.faces is not None:
            line["faces"] = [{"box": face.box, "eyes": face.eyes} for face in self.faces]
        if self.tray is not None:
            line["tray"] = self.tray.to_dict()
        return line

    def facts(self) -> list[Fact]:
        facts: list[Fact] = []
        if self.faces is not None:
            facts.append(f"{len(self.faces)} face{'s' * (len(self.faces) != 1)}")
        return facts + (self.tray.facts() if self.tray else [])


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

    def reset(self) -> None:
        self._finders = {effect: self._finder(effect) for effect in self._finders}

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
