"""Drawing machines' boxes and names. A label keeps off every machine, wherever there is room."""

from collections.abc import Iterator, Sequence

from livecam.imaging.canvas import (
    AMBER,
    GREY,
    LARGE,
    SMALL,
    WHITE,
    Canvas,
    draw_box,
    least_covering,
)
from livecam.imaging.images import Image, Rectangle, Size, bgr_color
from livecam.machines.machine import Machine


def render_machines(image: Image, machines: list[Machine]) -> Image:
    """A copy of a picture with its machines marked."""
    canvas = Canvas(image.copy())
    draw_machines(canvas, [(machine, machine.box) for machine in machines], [])
    return canvas.image


def draw_machines(
    canvas: Canvas, shown: Sequence[tuple[Machine, Rectangle]], taken: list[Rectangle]
) -> None:
    """Each label is added to what is `taken`."""
    for machine, box in shown:
        draw_box(canvas, box, AMBER if machine.brand else WHITE)
    obstacles = [box for _, box in shown]
    for machine, box in shown:
        taken.append(_draw_label(canvas, machine, box, obstacles, taken))


def _draw_label(
    canvas: Canvas,
    machine: Machine,
    box: Rectangle,
    obstacles: Sequence[Rectangle],
    taken: Sequence[Rectangle],
) -> Rectangle:
    """Where there is no room for both of its lines, it has only the first."""
    pad = canvas.px(9)
    swatch = canvas.px(11)
    step = swatch + canvas.px(4)
    confidence = f"{machine.confidence:.0%}" if machine.brand else ""
    after_name = canvas.text_width(confidence, SMALL) + pad * 2 // 3 if confidence else 0
    name = canvas.shortened(machine.label, canvas.width - 4 * pad - after_name, LARGE, bold=True)
    first_width = canvas.text_width(name, LARGE, bold=True) + after_name + 2 * pad
    detail = _detail(machine)
    second_width = canvas.text_width(detail, SMALL) + pad * 5 // 2 + step * len(machine.paint)
    sizes = (max(first_width, second_width), canvas.px(44)), (first_width, canvas.px(28))
    places = (place for size in sizes for place in _places(canvas, box, size))
    # To cover the HUD is worse than to cover a corner of the box, which is mostly scenery.
    x, y, right, bottom = place = least_covering(places, [*obstacles, *taken, *taken, *taken])
    canvas.panel(x, y, right - x, bottom - y)
    color = AMBER if machine.brand else WHITE
    end = canvas.text(name, x + pad, y + canvas.px(15), LARGE, color, bold=True)
    canvas.text(confidence, end + pad * 2 // 3, y + canvas.px(16), SMALL)
    if bottom - y == sizes[0][1]:
        middle = y + canvas.px(33)
        rim = canvas.px(1)
        at = canvas.text(detail, x + pad, middle, SMALL, GREY) + pad * 2 // 3
        for index, paint in enumerate(machine.paint):
            canvas.dot(at + index * step - rim, middle, swatch + 2 * rim, GREY)
            canvas.dot(at + index * step, middle, swatch, bgr_color(paint))
    return place


def _detail(machine: Machine) -> str:
    kind = "machine" if machine.kind == "other" else machine.kind
    if machine.reason:
        return f"{kind} · {machine.reason}"
    return f"{machine.series} {kind}" if machine.series else kind


def _places(canvas: Canvas, box: Rectangle, size: Size) -> Iterator[Rectangle]:
    """Above, below and beside the box; then further off. All are within the canvas's safe area."""
    width, height = size
    gap = canvas.px(5)
    left, top, right, bottom = box
    above, below = top - height - gap, bottom + gap
    corners = [(x, y) for y in (above, below) for x in (left, right - width)]
    for y in range(top, max(top + 1, bottom - height), max(1, height // 2)):
        corners += [(right + gap, y), (left - width - gap, y)]
    for y in (above - height - gap, below + height + gap, top + gap, top + height + 2 * gap):
        corners += [(left, y), (right - width, y)]
    for x, y in corners:
        x = max(0, min(max(gap, x), canvas.width - width - gap))
        y = max(0, min(max(gap, y), canvas.floor - height - gap))
        yield x, y, x + width, y + height
