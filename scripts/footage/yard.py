"""A yard camera: photos of machines cross a fixed, noisy background under changing light.

It is made of ten-second takes, each empty or with one visit, that are joined without encoding them
again. The light repeats every minute, so that an empty take can be used many times.
"""

import subprocess
import zlib
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache, cached_property
from pathlib import Path

import cv2
import numpy as np

from livecam.imaging import boxes
from livecam.imaging.images import Size, resized, scaled, size_of
from scripts.accuracy.stills import Stage
from scripts.reference import WORK
from scripts.training import scenes
from scripts.training.scenes import Piece

TAKE, PHASES = 10, 6
KEYFRAME_SECONDS = 2
ENCODINGS = "bit-rate", "quality"
"""Which of the two the encoder keeps constant."""
NOISE = 3
FFMPEG = ["ffmpeg", "-v", "error", "-y"]


@dataclass(frozen=True)
class Crossing:
    """From the moment that half of the machine is in view until half of it has left."""

    start: float
    end: float
    brand: str


@dataclass(frozen=True)
class Drive:
    """Places and sizes are shares of the frame. Between its times it moves steadily."""

    piece: Piece
    share: float
    height: float
    times: list[float]
    places: list[float]


@cache
def stage() -> Stage:
    return Stage()


@dataclass(frozen=True)
class Yard:
    fold: int
    seed: int
    size: Size = (1920, 1080)
    rate: int = 25
    seconds: tuple[float, float] = (2, 7)
    """Of the shortest crossing and the longest."""
    both_ways: bool = False
    """Machines that go left are mirrored, lettering and all."""

    @property
    def folder(self) -> Path:
        return (WORK / f"yard-{zlib.crc32(repr(self).encode()):08x}").resolve()

    def cast(self, count: int) -> list[Piece]:
        """Of its fold. Odd and even seeds share no machine."""
        own = [piece for piece in stage().machines if piece.fold == self.fold][self.seed % 2 :: 2]
        return list(np.random.default_rng(self.seed).permutation(own)[:count])

    def film(
        self, name: str, cast: list[Piece], takes: int, every: int, encoding: str
    ) -> tuple[Path, list[Crossing]]:
        """A video with a visit in one take of `every`, and its crossings."""
        self.folder.mkdir(parents=True, exist_ok=True)
        names, crossings = [], []
        for position in range(takes):
            phase, offset = position % PHASES, TAKE * position
            if position % every == every // 2:
                number = len(crossings) % len(cast)
                names.append(f"{name}-{number}-{phase}")
                crossing = self._visit(names[-1], phase, cast[number])
                crossings.append(
                    Crossing(crossing.start + offset, crossing.end + offset, crossing.brand)
                )
            else:
                names.append(f"empty-{phase}")
                self._encode(names[-1], phase, (self._field for _ in range(TAKE * self.rate)))
        path, listing = (
            self.folder / f"{name}-{takes}-{every}-{encoding}.mp4",
            self.folder / "takes.txt",
        )
        listing.write_text("".join(f"file {take}-{encoding}.mp4\n" for take in names))
        subprocess.run([*FFMPEG, "-f", "concat", "-i", listing, "-c", "copy", path], check=True)
        return path, crossings

    @cached_property
    def _field(self) -> np.ndarray:
        return cv2.resize(
            stage().field(np.random.default_rng([self.fold, self.seed])).image, self.size
        )

    def drives(self, name: str, seconds: float, drives: list[Drive]) -> Path:
        """A video of machines that follow their ways, the last in front."""
        self.folder.mkdir(parents=True, exist_ok=True)
        sprites = [self._sprite(drive.piece, drive.share) for drive in drives]

        def image_at(time: float) -> np.ndarray:
            image = self._field
            for drive, (sprite, centre) in zip(drives, sprites, strict=True):
                place = np.interp(time, drive.times, drive.places), drive.height
                left, top = np.rint(np.multiply(place, self.size) - centre).astype(int)
                image = _pasted(sprite, left, top, image)
            return image

        self._encode(name, 0, (image_at(n / self.rate) for n in range(round(seconds * self.rate))))
        return self.folder / f"{name}-quality.mp4"

    def _sprite(self, piece: Piece, share: float) -> tuple[np.ndarray, np.ndarray]:
        """The machine at this share of the frame's width, and where its middle is."""
        width, height = self.size
        scale = min(np.divide((share * width, 0.6 * height), boxes.extent(piece.box)[:2]))
        layers = np.dstack([piece.image, scenes.soft_alpha(piece, piece.box, 0.08)])
        sprite = resized(layers, scaled(size_of(layers), scale))
        return sprite, scale * (piece.box[:2] + piece.box[2:]) / 2

    def _visit(self, name: str, phase: int, piece: Piece) -> Crossing:
        width, height = self.size
        random = np.random.default_rng([self.fold, self.seed, zlib.crc32(name.encode())])
        seconds, share = random.uniform(*self.seconds), random.uniform(0.1, 0.4)
        start = random.uniform(1.5, TAKE - 1.5 - seconds)
        sprite, centre = self._sprite(piece, share)
        y, leftwards = random.uniform(0.45, 0.68) * height, random.random() < 0.5
        if leftwards and self.both_ways:
            sprite, centre[0] = sprite[:, ::-1], sprite.shape[1] - centre[0]

        def image_at(time: float) -> np.ndarray:
            way = (time - start) / seconds
            x = width * (1 - way if leftwards else way)
            return _pasted(sprite, round(x - centre[0]), round(y - centre[1]), self._field)

        images = (image_at(index / self.rate) for index in range(TAKE * self.rate))
        self._encode(name, phase, images)
        return Crossing(start, start + seconds, piece.photo.name)

    def _encode(self, name: str, phase: int, images) -> None:
        if (done := self.folder / f"{name}.done").exists():
            return
        raw = "-f rawvideo -pix_fmt yuv420p -s {}x{}".format(*self.size) + f" -r {self.rate} -i -"
        bits = self.size[0] * self.size[1] * self.rate // 13  # 4 Mbit/s at 1080p25.
        common = f"-preset superfast -bf 0 -sc_threshold 0 -g {KEYFRAME_SECONDS * self.rate}"
        outputs = [
            word
            for encoding, target in zip(ENCODINGS, (f"-b:v {bits}", "-crf 28"), strict=True)
            for word in f"{common} {target} {name}-{encoding}.mp4".split()
        ]
        command, random = [*FFMPEG, *raw.split(), *outputs], np.random.default_rng(phase)
        with subprocess.Popen(command, stdin=subprocess.PIPE, cwd=self.folder) as encoder:
            for index, image in enumerate(images):
                time = TAKE * phase + index / self.rate
                encoder.stdin.write(_filmed(image, time, random).data)
            encoder.stdin.close()
        done.touch()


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
