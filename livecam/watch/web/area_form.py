"""A camera's areas as the rows of a form, and back."""

from dataclasses import dataclass

from starlette.datastructures import FormData

from livecam.errors import UsageError
from livecam.machines.areas import Areas
from livecam.options import AreaOptions

LINE, ZONE, IGNORED = "line", "zone", "ignore"


@dataclass(frozen=True)
class Shape:
    kind: str
    name: str
    points: str


def shapes_of(areas: Areas | None) -> list[Shape]:
    if areas is None:
        return []
    shapes = [
        *((LINE, *pair) for pair in areas.lines.items()),
        *((ZONE, *pair) for pair in areas.zones.items()),
        *((IGNORED, "", points) for points in areas.ignore),
    ]
    return [Shape(kind, name, ",".join(f"{x:g}" for x in points)) for kind, name, points in shapes]


def shapes_in(form: FormData) -> list[Shape]:
    """Those that have points."""
    columns = (map(str, form.getlist(key)) for key in ("kind", "name", "points"))
    shapes = (Shape(*row) for row in zip(*columns, strict=False))
    return [shape for shape in shapes if shape.points.strip()]


def areas_of(shapes: list[Shape]) -> Areas:
    if any(shape.kind not in (LINE, ZONE, IGNORED) for shape in shapes):
        raise UsageError("a shape is a line, a zone or an ignored area")
    return Areas.of(
        AreaOptions(
            lines=[(shape.name, shape.points) for shape in shapes if shape.kind == LINE],
            zones=[(shape.name, shape.points) for shape in shapes if shape.kind == ZONE],
            ignore=[shape.points for shape in shapes if shape.kind == IGNORED],
        )
    )
