"""Drawn trays, whose contents are known."""

from pathlib import Path

import cv2
import numpy as np

# Length, width and colour.
BEANS = {
    "white": (44, 30, (225, 232, 236)),
    "kidney": (62, 30, (40, 35, 130)),
    "lentil": (28, 27, (60, 130, 225)),
}
BLUE = 190, 120, 50


def draw(image, centre, kind, random, zoom=1.0):
    length, width, color = BEANS[kind] if isinstance(kind, str) else kind
    size = zoom * random.uniform(0.94, 1.06, 2) * (length, width)
    tint = (color + random.normal(0, 3, 3)).tolist()
    cv2.ellipse(image, (tuple(centre), tuple(size), random.uniform(0, 180)), tint, -1, cv2.LINE_AA)


def tray(kinds, seed=0, ground=BLUE, zoom=1.0, light=0.0):
    """One object to a cell of a grid, in reading order. `light` falls off by that part."""
    random, columns = np.random.default_rng(seed), 8
    size = np.array([columns, max(4, -(-len(kinds) // columns))]) * 80 + 40
    image = np.full((*np.rint(zoom * size[::-1]).astype(int), 3), ground, np.uint8)
    for index, kind in enumerate(kinds):
        draw(
            image,
            zoom * (60 + 80 * np.array(divmod(index, columns)[::-1], float)),
            kind,
            random,
            zoom,
        )
    y, x = np.mgrid[0 : 1 : len(image) * 1j, 0 : 1 : image.shape[1] * 1j]
    lit = image * (1 - light * np.hypot(x - 0.2, y - 0.3) ** 1.5)[..., None]
    return (lit + random.normal(0, 2, image.shape)).clip(0, 255).astype(np.uint8)


def class_folders(folder="beans", kinds=BEANS, each=24, seed=0):
    for number, (name, kind) in enumerate(kinds.items()):
        Path(folder, name).mkdir(parents=True)
        cv2.imwrite(f"{folder}/{name}/tray.png", tray([kind] * each, seed + number))
    return folder
