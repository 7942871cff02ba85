"""What lies beside the seeds: coins, rulers, colour cards, labels and pen strokes.

Each is drawn large, as BGRA floats, and shrunk when it is laid down.
"""

import string

import cv2
import numpy as np

from scripts.training.seeds.surfaces import SIDE, any_color, log_uniform, white_noise

_METALS = (
    (0.72, 0.72, 0.72),
    (0.35, 0.66, 0.78),
    (0.25, 0.4, 0.62),
    (0.2, 0.33, 0.38),
    (0.6, 0.8, 0.8),
)
_RULERS = (0.92, 0.92, 0.92), (0.6, 0.6, 0.6), (0.45, 0.68, 0.82), (0.2, 0.8, 0.9), (0.1, 0.1, 0.1)


def _words(random, most: int) -> str:
    letters = list(string.ascii_letters + 4 * string.digits + "   -#")
    return "".join(random.choice(letters, random.integers(1, most + 1)))


def _write(random, image, text: str, corner, height: float, color) -> None:
    font, weight = (
        int(random.choice([0, 2, 3, 6, 7])),
        max(1, int(height * random.uniform(0.05, 0.16))),
    )
    cv2.putText(image, text, tuple(map(int, corner)), font, height / 22, color, weight)


def _sheet(width: float, height: float, color) -> np.ndarray:
    return np.full((int(height), int(width), 4), (*(255 * np.clip(color, 0, 1)), 255), np.uint8)


def coin(random) -> np.ndarray:
    y, x = np.mgrid[-1:1:128j, -1:1:128j].astype(np.float32)
    reach = np.hypot(x, y)
    stamp = np.zeros((128, 128), np.uint8)
    if random.random() < 0.5:
        _write(random, stamp, str(random.choice([1, 2, 5, 10, 50])), (36, 82), 40, 255)
    left, top = random.integers(0, 890, 2)
    grain = white_noise()[top : top + 128, left : left + 128]
    portrait = cv2.resize(grain[:14, :14], (128, 128), interpolation=cv2.INTER_CUBIC)
    legend = cv2.resize(grain[:40, :40], (128, 128), interpolation=cv2.INTER_CUBIC) > 0.3
    rim, ring = random.uniform(0.86, 0.95), random.uniform(0.5, 0.75)
    relief = stamp / np.float32(255) + (reach > rim) * np.float32(1.5)
    relief += portrait.clip(0, 1) * (reach < ring) * random.uniform(0, 1)
    relief += legend * ((reach > ring) & (reach < rim - 0.05)) * np.float32(random.uniform(0.2, 1))
    relief = cv2.GaussianBlur(relief, (0, 0), 1)
    edges = np.abs(cv2.Laplacian(relief, -1))
    shade = (
        1
        + random.uniform(0.04, 0.25) * cv2.Sobel(relief, -1, 1, 0)
        - random.uniform(0, 1.5) * edges
    )
    shade += random.uniform(-0.12, 0.15) * relief + 0.03 * grain + random.uniform(0, 0.25) * x
    color = np.ones((128, 128, 1), np.float32) * _METALS[random.integers(len(_METALS))]
    if random.random() < 0.2:
        color[reach > ring] = _METALS[random.integers(2)]
    color *= shade[..., None] * random.uniform(0.55, 1.6) * random.normal(1, 0.04, 3)
    return np.dstack([color, ((1 - reach) * 64).clip(0, 1)]).astype(np.float32)


def ruler(random) -> np.ndarray:
    color = (
        np.array(_RULERS[random.integers(len(_RULERS))])
        if random.random() < 0.85
        else any_color(random)
    )
    step, height = int(random.integers(4, 9)), random.uniform(70, 170)
    image = _sheet(step * 10 * random.integers(7, 22), height, color)
    ink = (*[20 if color.mean() > 0.35 else 235] * 3, 255)
    if random.random() < 0.15:  # Clear plastic.
        image[..., 3] = random.integers(30, 120)
    both, is_bar = random.random() < 0.5, random.random() < 0.15
    for number, x in enumerate(range(2 * step, image.shape[1] - step, step)):
        length = int(height * (0.3 if number % 10 == 0 else 0.22 if number % 5 == 0 else 0.14))
        cv2.line(image, (x, 0), (x, length), ink, 1)
        if both:
            cv2.line(image, (x, len(image)), (x, len(image) - length), ink, 1)
        if number % 10 == 0:
            cv2.putText(image, str(number // 10), (x - 8, int(0.58 * height)), 0, step / 8, ink, 2)
        if is_bar and number % 20 == 0:
            image[int(0.62 * height) :, x : x + 10 * step] = ink
    return image.astype(np.float32) / 255


def color_card(random) -> np.ndarray:
    columns, rows, gap = random.integers(3, 9), random.integers(1, 6), int(random.integers(0, 12))
    frame = random.choice([0.08, 0.08, 0.92, 0.5])
    image = _sheet(50 * columns + gap + 8, 50 * rows + gap + random.integers(8, 50), [frame] * 3)
    for row, column in np.ndindex(rows, columns):
        color = random.uniform(0, 255, 3) if row != 3 else [255 * column / columns] * 3
        top, left = 50 * row + gap + 4, 50 * column + gap + 4
        image[top : top + 50 - gap, left : left + 50 - gap, :3] = color
    return image.astype(np.float32) / 255


def label(random) -> np.ndarray:
    color = (
        np.full(3, random.uniform(0.8, 1)) if random.random() < 0.6 else random.uniform(0.15, 1, 3)
    )
    width, height = random.uniform(200, 400), random.uniform(90, 260)
    image, ink = _sheet(width, height, color), (*random.uniform(0, 90, 3).tolist(), 255)
    kind = random.random()
    if kind < 0.2:  # Tape, or a tag with a coloured end.
        image[:, int(width * random.uniform(0.3, 1)) :] = 220, 220, 220, random.integers(70, 255)
        return image.astype(np.float32) / 255
    size = random.uniform(14, 0.45 * height)
    for line in np.arange(1.3 * size, height - 5, 1.6 * size):
        _write(random, image, _words(random, int(width / size) + 1), (12, line), size, ink)
    if kind < 0.45:  # A bar code or a square one.
        side = int(0.6 * min(width, height))
        code = random.integers(0, 2, (random.choice([1, 21]), 21, 1)).astype(np.uint8).repeat(3, 2)
        marks = cv2.resize(20 + 220 * code, (side, side), interpolation=cv2.INTER_NEAREST)
        image[-side - 8 : -8, -side - 8 : -8, :3] = marks
    return image.astype(np.float32) / 255


def laid(random, thing: np.ndarray, length: float, centre) -> np.ndarray:
    """Turned, and on a clear sheet of the scene's size."""
    zoom = length / thing.shape[1]
    thing = thing.copy()
    thing[..., :3] *= thing[..., 3:]
    if zoom < 0.7:
        size = [max(2, round(side * zoom)) for side in thing.shape[1::-1]]
        thing, zoom = cv2.resize(thing, size, interpolation=cv2.INTER_AREA), 1
    degrees = random.choice([random.uniform(0, 360), 90 * random.integers(4) + random.normal(0, 2)])
    middle = np.array(thing.shape[1::-1]) / 2
    matrix = cv2.getRotationMatrix2D(middle.tolist(), degrees, zoom)
    matrix[1, :2] *= random.uniform(0.92, 1)
    matrix[:, 2] = centre - matrix[:, :2] @ middle
    return cv2.warpAffine(thing, matrix, (SIDE, SIDE))


def pen_strokes(random, size: float, count: int) -> np.ndarray:
    """The share of each pixel that has ink."""
    sheet = np.zeros((SIDE, SIDE), np.uint8)
    pen = max(1, round(size * log_uniform(random, 0.01, 0.08)))
    for _ in range(count):
        corners = random.choice([3, 3, 4, 4, 5, 7, 40, 40, 40])
        angles = np.linspace(0, 2 * np.pi * random.uniform(0.85, 1.1), corners + 1)
        points = np.column_stack([np.cos(angles), np.sin(angles)])
        points += random.normal(
            0, 0.01 if corners == 40 else random.choice([0.05, 0.15, 0.6]), points.shape
        )
        turn = cv2.getRotationMatrix2D((0, 0), random.choice([0, 45, random.uniform(0, 360)]), 1)
        points = points @ turn[:, :2] * random.permutation([1, log_uniform(random, 0.08, 1)])
        points = points * size / 2 + random.uniform(0.15, 0.85, 2) * SIDE
        cv2.polylines(sheet, [points.astype(np.int32)], False, 255, pen, cv2.LINE_AA)
    return sheet.astype(np.float32) / 255


def handwriting(random, height: float) -> np.ndarray:
    sheet = np.zeros((SIDE, SIDE), np.uint8)
    _write(random, sheet, _words(random, 8), random.uniform(0, SIDE, 2), height, 255)
    return cv2.GaussianBlur(sheet.astype(np.float32) / 255, (0, 0), 0.6)
