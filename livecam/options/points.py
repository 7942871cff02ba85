"""Areas and lines as users write them: `x,y,x,y,...` in fractions of the upright frame."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

from livecam.errors import UsageError

Points = str | Sequence[float]
NamedPoints = Mapping[str, Points] | Iterable[str | tuple[str, Points]]

_MOST_POINTS = 200


def checked_points(what: str, given: Any, is_line: bool = False) -> tuple[float, ...]:
    try:
        numbers = tuple(map(float, given.split(",") if isinstance(given, str) else given))
    except (TypeError, ValueError):
        numbers = ()
    wanted = "two points" if is_line else f"2 to {_MOST_POINTS} points"
    if len(numbers) not in range(4, 5 if is_line else 2 * _MOST_POINTS + 1, 2):
        raise UsageError(f"{what} takes {wanted}, such as 0.5,0,0.6,1, not {given!r}")
    if not all(0 <= number <= 1 for number in numbers):
        raise UsageError(f"{what} takes fractions of the frame, from 0 to 1, not {given!r}")
    extents = [len(set(numbers[axis::2])) > 1 for axis in (0, 1)]
    if not (any(extents) if is_line else all(extents)):
        raise UsageError(f"{what} has no {'length' if is_line else 'area'}: {given!r}")
    return numbers


def ignored_areas(given: Any) -> tuple[tuple[float, ...], ...]:
    areas = [given] if isinstance(given, str) else list(given)
    if areas and isinstance(areas[0], Real):
        areas = [areas]
    return tuple(checked_points("an ignored area", area) for area in areas)


def named_points(kind: str) -> Callable[[Any], tuple[tuple[str, tuple[float, ...]], ...]]:
    def checked(given: Any) -> tuple[tuple[str, tuple[float, ...]], ...]:
        if isinstance(given, Mapping):
            given = given.items()
        named = {}
        for item in [given] if isinstance(given, str) else given:
            name, points = item.rpartition("=")[::2] if isinstance(item, str) else item
            name = " ".join(str(name).split())
            if not name:
                raise UsageError(f"a {kind} needs a name, as in gate=0.5,0,0.6,1, not {item!r}")
            if name in named:
                raise UsageError(f"there are two {kind}s called {name}")
            named[name] = checked_points(f"the {kind} {name}", points, is_line=kind == "line")
        return tuple(named.items())

    return checked
