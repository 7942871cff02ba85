"""Fitting a palette of a given size to one picture, and the picture in its colours."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from livecam.color.kernels import kmeans
from livecam.color.kernels.apply import Labels, apply_palette
from livecam.color.methods import fit_centers
from livecam.imaging.images import (
    LUMA,
    Colors,
    Doubles,
    Floats,
    Image,
    png_bytes,
    size_of,
    subsampled,
    within,
)
from livecam.options import STILL_WORK_SIZE, Method, PaletteOptions
from livecam.runtime.jit import kernel, read_only

_SHARE_PIXELS = 65_536

_BATCH_PIXELS = 32_768
# Lloyd's steps on every pixel undo what k-means learnt of its sample alone.
_POLISH_STEPS = 8


@dataclass(frozen=True, eq=False)
class Quantization:
    """`palette[labels]` equals `image`."""

    image: Image
    palette: Colors
    labels: Labels

    def doubled(self) -> "Quantization":
        """Twice as wide and as high."""
        image, labels = _doubled(self.labels, read_only(self.palette))
        return Quantization(image, self.palette, labels)

    def _repr_png_(self) -> bytes:
        """For notebooks."""
        return png_bytes(self.image)

    @cached_property
    def shares(self) -> Doubles:
        """Each colour's part of the picture, counted on an even grid where that is large."""
        step = max(1, int((self.labels.size / _SHARE_PIXELS) ** 0.5))
        labels = self.labels[::step, ::step].ravel()
        return np.bincount(labels, minlength=len(self.palette)) / labels.size


def mean_error(first: Image, second: Image) -> float:
    """The mean squared distance between the pixels."""
    return cv2.norm(first, second, cv2.NORM_L2SQR) / (first.size // 3)


def palette_error(palette: Colors, batch: Floats) -> float:
    """The same for a batch, if each pixel got its nearest colour."""
    return float(kmeans.total(kmeans.assign(batch, palette.astype(np.float32))[1]) / batch.shape[1])


def psnr(error: float) -> float:
    return 10 * math.log10(3 * 255**2 / error) if error else math.inf


def fit_palette(image: Image, count: int, options: PaletteOptions) -> Colors:
    """At most `count` colours, dark to light. A picture that has no more keeps its own."""
    own = _few_colors(read_only(image), count)
    if len(own) <= count:
        return by_lightness(own)
    work = downsampled(image, options)
    centers = fit_centers(kmeans.sorted_by_color(sampled(work, options)), count, options)
    palette = np.rint(centers).clip(0, 255).astype(np.uint8)
    if options.method == Method.KMEANS:
        palette = _polished(work, palette, min(_POLISH_STEPS, options.max_iter - 1))
    return by_lightness(palette)


def downsampled(image: Image, options: PaletteOptions) -> Image:
    """Single pixels, as in `sample_batch`."""
    side = options.work_size or STILL_WORK_SIZE
    return subsampled(image, within(size_of(image), (side, side)))


def sampled(image: Image, options: PaletteOptions, count: int = _BATCH_PIXELS) -> Floats:
    uniforms = np.random.default_rng(options.seed).random(count, np.float32)
    return kmeans.sample_batch(read_only(image), max(size_of(image)), count, uniforms)


def as_picture(pixels: Colors) -> Image:
    """Loose pixels in a square, for fitting. The first few fill up the last row."""
    side = int(np.ceil(len(pixels) ** 0.5))
    return np.resize(pixels, (-(-len(pixels) // side), side, 3))


def by_lightness(palette: Colors) -> Colors:
    distinct = np.unique(palette, axis=0)
    return distinct[np.argsort(distinct @ LUMA, kind="stable")]


def _polished(image: Image, palette: Colors, steps: int) -> Colors:
    for _ in range(steps):
        quantized, labels = apply_palette(image, palette)
        sums = _sums(read_only(image), labels, len(palette))
        used = sums[:, 3] > 0
        centers = (sums[:, :3] / np.maximum(sums[:, 3:], 1)).astype(np.float32)
        if not used.all():
            _reseed(image[(image != quantized).any(axis=2)], used, centers)
        palette = np.rint(centers).astype(np.uint8)
    return palette


def _reseed(misfits: Colors, used: kmeans.Flags, centers_io: Floats) -> None:
    """Spare places go to colours that were too rare to be in the sample."""
    if len(misfits):
        batch = np.ascontiguousarray(misfits[:: 1 + len(misfits) // _BATCH_PIXELS].T, np.float32)
        kmeans.reseed(batch, used, np.random.default_rng(0), centers_io)


@kernel
def _sums(image: Image, labels: Labels, count: int) -> Doubles:
    """Blue, green, red and the number of pixels, for each label."""
    pixels, owners = image.reshape(-1), labels.reshape(-1)
    # Neighbours mostly share a label; in separate tables they need not wait for each other.
    sums = np.zeros((4, count, 4), np.int64)
    for i in range(len(owners)):
        for axis in range(3):
            sums[i & 3, owners[i], axis] += pixels[3 * i + axis]
        sums[i & 3, owners[i], 3] += 1
    return np.asarray(sums[0] + sums[1] + sums[2] + sums[3], np.float64)


@kernel
def _few_colors(image: Image, most: int) -> Colors:
    """The picture's colours; it stops at one more than `most`."""
    pixels = image.reshape(-1, 3)
    seen = np.zeros(1 << 21, np.uint8)
    colors = np.empty((most + 1, 3), np.uint8)
    count = 0
    for i in range(len(pixels)):
        code = np.int64(pixels[i, 0]) | np.int64(pixels[i, 1]) << 8 | np.int64(pixels[i, 2]) << 16
        if not seen[code >> 3] >> (code & 7) & 1:
            seen[code >> 3] |= 1 << (code & 7)
            for axis in range(3):
                colors[count, axis] = pixels[i, axis]
            count += 1
            if count > most:
                break
    return colors[:count]


def quantized_with(image: Image, palette: Colors, dither: bool = False) -> Quantization:
    quantized, labels = apply_palette(image, palette)
    if dither and not np.array_equal(quantized, image):
        import PIL.Image

        holder = PIL.Image.new("P", (1, 1))
        holder.putpalette(palette.tobytes())
        # Floyd and Steinberg's. Pillow does not mind the order of the channels.
        labels = np.array(PIL.Image.fromarray(image).quantize(palette=holder))
        quantized = palette.take(labels, axis=0)
    return Quantization(quantized, palette, labels)


@kernel
def _doubled(labels: Labels, palette: Colors) -> tuple[Image, Labels]:
    height, width = labels.shape
    pairs = np.zeros((len(palette), 6), np.uint8)  # Two pixels are written as three 16-bit words.
    for label in range(len(palette)):
        for i in range(6):
            pairs[label, i] = palette[label, i % 3]
    words = pairs.view(np.uint16)
    image = np.empty((2 * height, 3 * width), np.uint16)
    wide = np.empty((2 * height, width), np.uint16)
    for y in range(height):
        row = labels[y]
        upper, lower = image[2 * y], image[2 * y + 1]
        for x in range(width):
            for i in range(3):
                upper[3 * x + i] = words[row[x], i]
        for x in range(3 * width):
            lower[x] = upper[x]
        for copy in range(2):
            own = wide[2 * y + copy]
            for x in range(width):
                own[x] = 257 * row[x]
    return image.view(np.uint8).reshape(2 * height, 2 * width, 3), wide.view(np.uint8)
