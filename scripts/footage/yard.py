"""A yard camera: held-out machines cross a fixed, noisy background under changing light.

It is made of ten-second takes, each empty or with one visit, that are joined without encoding them
again. The light repeats every minute, so that an empty take can be used many times.
"""

import json
import subprocess
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from livecam import boxes
from livecam.images import Size, resized, scaled, size_of
from scripts.accuracy.stills import Stage
from scripts.reference import WORK
from scripts.training import scenes

TAKE, PHASES = 10, 6
KEYFRAME_SECONDS = 2, 10
NOISE = 3
FFMPEG = ["ffmpeg", "-v", "error", "-y"]


@dataclass(frozen=True)
class Crossing:
    """From the moment that half of the machine is in view until half of it has left."""

    start: float
    end: float
    brand: str


@cache
def _stage() -> Stage:
    return Stage()


@dataclass(frozen=True)
class Yard:
    fold: int
    seed: int
    visits: int
    size: Size = (1920, 1080)
    rate: int = 25

    @property
    def folder(self) -> Path:
        return (WORK / f"yard-{self.fold}-{self.seed}-{self.size[1]}").resolve()

    def film(self, name: str, takes: int, every: int, keyframes: int) -> tuple[Path, list]:
        """A video with a visit in one take of `every`, and its crossings."""
        visits = self._takes()
        path, names, crossings = self.folder / f"{name}-{keyframes}s.mp4", [], []
        for position in range(takes):
            fitting = [n for n in range(self.visits) if n % PHASES == position % PHASES]
            if position % every == every // 2:
                number = fitting[len(crossings) // PHASES % len(fitting)]
                start, end, brand = visits[number].values()
                crossings.append(Crossing(start + TAKE * position, end + TAKE * position, brand))
                names.append(f"visit-{number}")
            else:
                names.append(f"empty-{position % PHASES}")
        if not path.exists():
            listing = self.folder / "takes.txt"
            listing.write_text("".join(f"file {take}-{keyframes}s.mp4\n" for take in names))
            subprocess.run([*FFMPEG, "-f", "concat", "-i", listing, "-c", "copy", path], check=True)
        return path, crossings

    def _takes(self) -> list[dict]:
        truth = self.folder / "truth.json"
        if not truth.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            random = np.random.default_rng([self.fold, self.seed])
            field = cv2.resize(_stage().field(random).image, self.size)
            for phase in range(PHASES):
                self._encode(f"empty-{phase}", phase, (field for _ in range(TAKE * self.rate)))
            # Odd and even seeds share no machine.
            own = [piece for piece in _stage().machines if piece.fold == self.fold]
            pieces = random.permutation(own[self.seed % 2 :: 2])[: self.visits]
            crossings = [self._visit(n, piece, field, random) for n, piece in enumerate(pieces)]
            truth.write_text(json.dumps([asdict(crossing) for crossing in crossings]))
        return json.loads(truth.read_text())

    def _visit(self, number: int, piece, field: np.ndarray, random) -> Crossing:
        width, height = self.size
        seconds, share = random.uniform(2, 7), random.uniform(0.1, 0.4)
        start = random.uniform(1.5, TAKE - 1.5 - seconds)
        scale = min(np.divide((share * width, 0.6 * height), boxes.extent(piece.box)[:2]))
        layers = np.dstack([piece.image, scenes.soft_alpha(piece, piece.box, 0.08)])
        sprite = resized(layers, scaled(size_of(layers), scale))
        centre = scale * (piece.box[:2] + piece.box[2:]) / 2
        y, leftwards = random.uniform(0.45, 0.68) * height, random.random() < 0.5

        def image_at(time: float) -> np.ndarray:
            way = (time - start) / seconds
            x = width * (1 - way if leftwards else way)
            return _pasted(sprite, round(x - centre[0]), round(y - centre[1]), field)

        images = (image_at(index / self.rate) for index in range(TAKE * self.rate))
        self._encode(f"visit-{number}", number % PHASES, images)
        return Crossing(start, start + seconds, piece.photo.name)

    def _encode(self, name: str, phase: int, images) -> None:
        raw = "-f rawvideo -pix_fmt yuv420p -s {}x{}".format(*self.size) + f" -r {self.rate} -i -"
        bits = self.size[0] * self.size[1] * self.rate // 13  # 4 Mbit/s at 1080p25.
        outputs = [
            word
            for seconds in KEYFRAME_SECONDS
            for word in f"-preset superfast -b:v {bits} -bf 0 -sc_threshold 0"
            f" -g {seconds * self.rate} {name}-{seconds}s.mp4".split()
        ]
        command, random = [*FFMPEG, *raw.split(), *outputs], np.random.default_rng(phase)
        with subprocess.Popen(command, stdin=subprocess.PIPE, cwd=self.folder) as encoder:
            for index, image in enumerate(images):
                time = TAKE * phase + index / self.rate
                encoder.stdin.write(_filmed(image, time, random).data)
            encoder.stdin.close()


def _pasted(sprite: np.ndarray, left: int, top: int, field: np.ndarray) -> np.ndarray:
    image = field.copy()
    under = image[max(top, 0) : top + len(sprite), max(left, 0) : max(left + sprite.shape[1], 0)]
    if under.size:
        over = sprite[max(-top, 0) :, max(-left, 0) :][: len(under), : under.shape[1]]
        weight = over[..., 3].astype(np.float32) / 255
        under[:] = cv2.blendLinear(over[..., :3].copy(), under.copy(), weight, 1 - weight)
    return image


@cache
def _noise(height: int, width: int) -> np.ndarray:
    return np.random.default_rng(0).normal(0, NOISE, (height + 64, width + 64)).round().astype("i1")


def _filmed(image: np.ndarray, time: float, random) -> np.ndarray:
    """In YUV, with the sun coming and going, a cloud's shadow, noise and a burnt-in clock."""
    (height, width), turn = image.shape[:2], 2 * np.pi * time / (TAKE * PHASES)
    planes = cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420)
    shadow = 0.5 + 0.5 * np.sin(np.linspace(0, 5, width) - 2 * turn)
    light = (0.85 + 0.15 * np.sin(turn)) * (1 - 0.2 * shadow)
    gains = np.repeat(np.rint(255 * light).astype(np.uint8)[None], height, axis=0)
    top, left = random.integers(64, size=2)
    noise = _noise(height, width)[top : top + height, left : left + width]
    luma = cv2.multiply(planes[:height], gains, scale=1 / 255)
    planes[:height] = cv2.add(luma, noise, dtype=cv2.CV_8U)
    stamp = str(datetime(2026, 8, 14, 6, 30) + timedelta(seconds=int(time)))
    cv2.putText(planes, stamp, (20, height // 18), 0, height / 900, 235, max(1, height // 400))
    return planes
