"""The contact sheet: what was learnt under each name, so that a wrong machine shows."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from livecam import boxes
from livecam.images import Image, letterboxed
from livecam.machines.brands.fleet import Lesson
from livecam.machines.brands.makes import built_in_catalogue
from livecam.machines.brands.namer import NO_MACHINE
from livecam.overlay.canvas import GREY, WHITE, Canvas

_CELL, _COLUMNS, _GAP, _HEADING = (200, 150), 6, 8, 48
_MOST_CELLS = 600  # A JPEG cannot be much taller.
_BACKGROUND = 24


def contact_sheet(lessons: Sequence[Lesson]) -> Image:
    by_name = defaultdict(list)
    for lesson in lessons:
        if lesson.name != NO_MACHINE:
            by_name[lesson.name].append(lesson)
    most = max(1, _MOST_CELLS // len(by_name) // _COLUMNS) * _COLUMNS
    blocks = [_block(name, own, most) for name, own in list(by_name.items())[: _MOST_CELLS // 2]]
    return np.concatenate(blocks)


def _block(name: str, lessons: list[Lesson], most: int) -> Image:
    shown = (
        [lessons[index * len(lessons) // most] for index in range(most)]
        if len(lessons) > most
        else lessons
    )
    across, down = (side + _GAP for side in _CELL)
    height = _HEADING + down * -(-len(shown) // _COLUMNS)
    block = np.full((height, _GAP + _COLUMNS * across, 3), _BACKGROUND, np.uint8)
    for index, lesson in enumerate(shown):
        left, top = _GAP + index % _COLUMNS * across, _HEADING + index // _COLUMNS * down
        crop = boxes.cropped(lesson.image(), boxes.grown(np.array(lesson.box), 0.06))
        block[top : top + _CELL[1], left : left + _CELL[0]] = letterboxed(crop, _CELL, _BACKGROUND)
    canvas, make = Canvas(block[:_HEADING]), built_in_catalogue().makes.get(name)
    title = canvas.shortened(make.name if make else name, canvas.width // 2, 22, bold=True)
    end = canvas.text(title, _GAP, _HEADING // 2, 22, WHITE, bold=True)
    sources = len({lesson.source for lesson in lessons})
    facts = f"views: {len(lessons)}, occasions: {sources}"
    canvas.text(facts, end + 2 * _GAP, _HEADING // 2, 16, GREY)
    return block
