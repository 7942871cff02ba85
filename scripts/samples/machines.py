"""A tractor and a combine, facing right and standing on y = 670."""

from dataclasses import dataclass

import numpy as np

from scripts.samples.brush import BLACK, STEEL, Brush, around, rgb

GLASS, LAMP, AMBER = rgb("5d7480"), rgb("eef1f2"), rgb("f08a18")


@dataclass(frozen=True)
class Livery:
    body: str
    rims: str
    roof: str
    trim: str
    chassis: str = "2b2d30"

    def colors(self) -> list[np.ndarray]:
        return [rgb(text) for text in vars(self).values()]


def tractor(livery: Livery, turn: float) -> np.ndarray:
    body, rims, roof, trim, chassis = livery.colors()
    brush = Brush()
    brush.wheel((380, 480), 172, rims, turn, light=0.55)
    brush.wheel((815, 525), 130, rims, 1.3 * turn, light=0.6)
    brush.rod([30, 560, 120, 500, 60, 440], 16, STEEL)
    brush.box(260, 400, 850, 545, chassis, soft=1)
    for x in range(540, 800, 38):
        brush.box(x, 410, x + 24, 470, 0.5 * chassis, gloss=0.4)
    _bonnet(brush, body, trim)
    _cab(brush, [215, 115, 470, 115, 505, 290, 480, 440, 350, 440, 190, 300], roof)
    brush.rod([335, 118, 325, 300], 13, BLACK)
    brush.rod([515, 330, 512, 190], 30, BLACK, 0.4)
    brush.rod([512, 190, 505, 70, 488, 48], 14, STEEL, 0.4)
    brush.box(420, 460, 555, 575, BLACK * 1.6, soft=1)
    for y in (480, 530, 580):
        brush.rod([445, y, 515, y], 9, 2 * STEEL)
    brush.rod([445, 445, 445, 580, 515, 580, 515, 445], 6, STEEL)
    brush.box(870, 455, 965, 540, chassis, soft=1, gloss=0.35)
    brush.wheel((235, 490), 185, rims, turn)
    brush.wheel((690, 535), 140, rims, 1.3 * turn)
    _mudguard(brush, (245, 490), 205, 38, (-2.75, -0.3), body)
    _mudguard(brush, (700, 535), 152, 16, (-2.9, -1.35), 1.5 * BLACK)
    return brush.finished()


def combine(livery: Livery, turn: float) -> np.ndarray:
    body, rims, roof, trim, chassis = livery.colors()
    brush = Brush()
    brush.box(90, 470, 640, 600, chassis, soft=1)
    brush.shape([270, 260, 225, 165, 500, 150, 470, 260], 1.3 * STEEL)
    brush.shape([365, 255, 360, 157, 500, 150, 470, 255], 0.8 * STEEL)
    brush.rod([300, 275, 10, 215], 22, body, 0.35)
    brush.box(0, 205, 28, 255, BLACK, soft=1)
    brush.wheel((135, 596), 50, rims, 1.5 * turn, light=0.55)
    brush.wheel((385, 574), 82, rims, turn, light=0.55)
    brush.shape([45, 345, 95, 275, 500, 240, 500, 470, 290, 500, 50, 500], roof, soft=1, gloss=0.15)
    brush.shape([42, 420, 500, 385, 500, 490, 330, 490, 270, 565, 55, 535], body, soft=1)
    brush.shape([260, 255, 520, 232, 520, 305, 290, 318], body, soft=1)
    for x in (170, 300, 420):
        brush.rod([x, 325, x - 5, 490], 3, 0.5 * body, 0)
    for x in range(320, 460, 29):
        brush.box(x, 342, x + 21, 364, trim, gloss=0)
    brush.box(130, 290, 225, 345, STEEL, soft=1)
    brush.shape([560, 450, 680, 450, 760, 570, 600, 590], body * 0.6)
    _cab(brush, [515, 275, 700, 275, 708, 360, 685, 450, 520, 450, 510, 360], roof)
    brush.box(495, 445, 700, 474, body, soft=1)
    brush.rod([470, 380, 475, 590, 510, 590, 505, 380], 4, 4 * STEEL)
    for y in range(480, 590, 28):
        brush.rod([473, y, 508, y], 4, 4 * STEEL)
    _header(brush, body, trim, turn)
    return brush.finished()


def _bonnet(brush: Brush, body, trim) -> None:
    brush.shape(
        [490, 268, 720, 280, 880, 315, 905, 370, 895, 455, 770, 440, 640, 405, 490, 400],
        body,
        2,
        0.3,
    )
    brush.shape([735, 345, 900, 345, 905, 380, 893, 445, 790, 430], BLACK, 1)
    for y in range(372, 435, 10):
        brush.rod([790, y - 4, 892, y], 2.5, 1.6 * STEEL, 0)
    brush.shape([825, 338, 896, 345, 900, 366, 835, 360], LAMP, 1)
    brush.shape([520, 312, 800, 325, 795, 337, 520, 326], trim, gloss=0.05)
    brush.shape([600, 350, 715, 350, 740, 402, 620, 388], 1.4 * BLACK, 1)


def _cab(brush: Brush, outline, roof) -> None:
    corners = np.reshape(outline, (-1, 2))
    (left, top), right = corners[0], corners[1][0]
    middle, bottom = (left + right) / 2, corners[:, 1].max()
    brush.shape(corners, GLASS, gloss=0.5, opacity=0.85)
    seat = top + 0.3 * (bottom - top)
    brush.box(middle - 55, seat, middle - 20, bottom - 60, BLACK, soft=2)
    brush.box(middle - 22, seat, middle + 25, bottom - 70, rgb("29384d"), soft=2)
    brush.disc((middle + 4, seat - 22), 19, rgb("8d6c58"))
    brush.rod([middle + 10, seat + 25, middle + 62, seat + 55, right - 5, bottom - 40], 12, BLACK)
    brush.shape(
        [middle + 40, top, right, top, middle + 30, bottom, middle, bottom], LAMP, 0, 0, 0.12
    )
    brush.rod([*corners, corners[0]], 12, BLACK, 0.3)
    brush.rod([right - 30, top, right - 10, bottom - 20], 9, BLACK)
    brush.shape(
        [left - 25, top + 8, left - 5, top - 36, right + 5, top - 36, right + 42, top + 8],
        roof,
        2,
        0.2,
    )
    brush.box(left - 15, top, right + 32, top + 14, BLACK, soft=1)
    for x in (right - 20, right + 12):
        brush.disc((x, top + 2), 9, LAMP)
    brush.box(left + 10, top - 64, left + 28, top - 32, AMBER, soft=1)
    brush.rod([right, top + 25, right + 80, top + 25], 5, BLACK)
    brush.box(right + 68, top + 22, right + 92, top + 80, BLACK, soft=1)


def _mudguard(brush: Brush, centre, radius: float, depth: float, span, color) -> None:
    angles = np.linspace(*span, 20)
    inner, outer = around(centre, radius - 8, angles), around(centre, radius + depth, angles)
    brush.shape(np.concatenate([inner, outer[::-1]]), color, gloss=0.3)


def _header(brush: Brush, body, reel, turn: float) -> None:
    """It runs from the near end, in front of the wheel, away to the far right."""
    near, far = np.array([520, 595]), np.array([950, 560])
    brush.shape([455, 570, 930, 540, 985, 622, 560, 668, 455, 660], 1.5 * BLACK)
    brush.rod([455, 570, 930, 540], 16, body)
    brush.rod([near, far], 11, reel)
    angles = 2 * turn + np.linspace(0, 2 * np.pi, 7)
    for share in np.linspace(0, 1, 5):
        centre = near + share * (far - near)
        spokes = around(centre, 58 - 14 * share, angles)
        brush.rod(spokes, 5, reel)
        for tip in spokes[:-1]:
            brush.rod([centre, tip], 4, reel)
    for start, end in zip(around(near, 58, angles[1:]), around(far, 44, angles[1:]), strict=True):
        brush.rod([start, end], 5, 0.8 * reel)
        for tine in np.linspace(start, end, 26):
            brush.rod([tine, np.add(tine, (0, 16))], 1.5, 2.5 * STEEL, 0)
    brush.shape([440, 575, 500, 590, 600, 668, 440, 668], body, 1)
