"""Write the sample clip and pictures into the package."""

import shutil
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from livecam.files.targets import Target
from livecam.frame import Frame
from livecam.sinks.recorder import Recorder
from livecam.sources.source import Reader
from scripts.samples.brush import SHEET, rgb
from scripts.samples.machines import Livery, combine, tractor

FOLDER = Path("livecam/samples")
WIDTH, HEIGHT, RATE = 960, 540, 30
HORIZON, GROUND = 270, 455
SECONDS_TO_CROSS, SECONDS_APART = 6.0, 3.6
MACHINES = {
    "john-deere": (tractor, Livery("2f7d2c", "f5d312", "2f7d2c", "f5d312", "245c22"), 0.42),
    "new-holland": (combine, Livery("e8c428", "e8c428", "26282c", "1a1a1a"), 0.5),
    "fendt": (tractor, Livery("4f8f3a", "c81a14", "e8e8e8", "505450", "3a3d40"), 0.42),
    "claas": (tractor, Livery("a4c020", "d02c18", "eeeeea", "eeeeea", "404448"), 0.42),
}


def clouds(random, scale: float, stretch: float) -> np.ndarray:
    """Noise of several sizes, of about unit spread."""
    total = np.zeros((HEIGHT, WIDTH), np.float32)
    for size in scale / 2.0 ** np.arange(4):
        coarse = random.normal(size=(int(HEIGHT / size) + 2, int(WIDTH / size / stretch) + 2))
        total += cv2.resize(coarse, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC) * size / scale
    return total


@cache
def landscape() -> np.ndarray:
    random, (y, x) = np.random.default_rng(3), np.mgrid[:HEIGHT, :WIDTH].astype(np.float32)

    def blend(below, above, share):
        return below + np.clip(share, 0, 1)[..., None] * (above - below)

    image = blend(rgb("5f97d3"), rgb("d5e2ea"), y / HORIZON)
    image = blend(image, rgb("f6f5f1"), 0.6 * clouds(random, 55, 3.5) - 0.15)
    hills = HORIZON - 42 + 14 * np.sin(x / 150) + 7 * np.sin(x / 61 + 2)
    image = blend(image, rgb("93a8a6") + 3 * clouds(random, 16, 4)[..., None], y - hills)
    leaves = clouds(random, 10, 1)
    trees = HORIZON - 14 - 11 * clouds(random, 40, 1)[0] + 3 * leaves
    image = blend(image, rgb("44573a") * (1 + 0.16 * leaves[..., None]), y - trees)
    near = ((y - HORIZON) / (HEIGHT - HORIZON)).clip(0)
    rows = np.sin(38 * np.sqrt(near) + x / 400)
    stubble = 0.05 * rows + 0.04 * clouds(random, 20, 6) + 0.12 * near * clouds(random, 8, 0.25)
    field = blend(rgb("d9bd7c"), rgb("b08d4c"), near) * (1 + stubble[..., None])
    return blend(image, field, y - HORIZON)


def place(image: np.ndarray, machine: tuple, centre: float) -> np.ndarray:
    draw, livery, scale = machine
    sprite = draw(livery, turn=centre / scale / 185)
    sprite = cv2.resize(sprite, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    shift = np.array([[1, 0, centre - scale * SHEET[0] / 2], [0, 1, GROUND - scale * 670]])
    sprite = cv2.warpAffine(sprite, shift, (WIDTH, HEIGHT))
    shadow = np.zeros((HEIGHT, WIDTH), np.float32)
    cv2.ellipse(shadow, ((centre, GROUND - 6), (940 * scale, 85 * scale), 0), 0.7, -1)
    shaded = image * (1 - cv2.GaussianBlur(shadow, (0, 0), 5)[..., None])
    return shaded * (1 - sprite[..., 3:]) + sprite[..., :3]


def scene(positions: dict[str, float]) -> np.ndarray:
    image = landscape()
    for name, centre in positions.items():
        image = place(image, MACHINES[name], centre)
    return image.clip(0, 255).astype(np.uint8)


class _Drawn(Reader):
    name, rate = "the sample", RATE

    def frames(self, start: float):
        for index in range(
            round(RATE * (SECONDS_APART * (len(MACHINES) - 1) + 0.75 * SECONDS_TO_CROSS))
        ):
            time = index / RATE
            ways = {
                n: 0.25 + (time - i * SECONDS_APART) / SECONDS_TO_CROSS
                for i, n in enumerate(MACHINES)
            }
            image = scene({n: way * (WIDTH + 500) - 250 for n, way in ways.items() if 0 < way < 1})
            yield Frame(image, time, index, 1 / RATE)


def main() -> None:
    pictures = {name: {name: WIDTH / 2} for name in MACHINES}
    for name, positions in {
        **pictures,
        "two-machines": {"fendt": 235, "john-deere": 725},
    }.items():
        cv2.imwrite(str(FOLDER / f"{name}.jpg"), scene(positions), [cv2.IMWRITE_JPEG_QUALITY, 88])
    with Target(FOLDER / "field.mp4", force=True) as target, Recorder(target, _Drawn(), 26) as clip:
        for frame in _Drawn().frames(0):
            clip.write(frame.image, frame)
    # A link would be a text file in a checkout on Windows.
    shutil.copytree(FOLDER, "samples", dirs_exist_ok=True)


if __name__ == "__main__":
    main()
