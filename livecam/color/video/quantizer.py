"""The quantizer for video: keeps a palette from frame to frame, and applies it."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Unpack

import numpy as np
from numpy.typing import ArrayLike

from livecam.color.kernels.apply import Labels, apply_palette
from livecam.color.palette_files import fixed_palette
from livecam.color.palettes import Quantization, quantized_with
from livecam.color.poster.smoothing import to_poster_space
from livecam.color.video.poster import Poster
from livecam.color.video.probe import Change, ChangeProbe
from livecam.color.video.warm import FixedPalette, PaletteFitter, WarmPalette
from livecam.errors import UsageError
from livecam.imaging.images import Colors, Image, Rectangle, checked_image
from livecam.options import POSTER_WORK_SIZE, VIDEO_WORK_SIZE, PaletteOptions, Style
from livecam.options.keywords import QuantizerKeywords
from livecam.runtime.jit import read_only

if TYPE_CHECKING:
    from livecam.color.video.refitting import ColorCount

# In a still scene a pixel keeps its colour until noise no longer explains the gain from changing.
# That gain scales with the noise and with the gap between colours, which goes as the RMS error.
HYSTERESIS_PER_NOISE = 10


class VideoQuantizer:
    """A `Quantizer` that is made from a group of options."""

    def __init__(self, options: PaletteOptions, background: bool = False) -> None:
        usual_size = POSTER_WORK_SIZE if options.style == Style.POSTER else VIDEO_WORK_SIZE
        self.work_size = options.work_size or usual_size
        self._options = replace(options, work_size=self.work_size)
        self._background = background
        self._fixed = None if options.use_palette is None else fixed_palette(options.use_palette)
        self._labels: Labels | None
        self._lock = threading.Lock()
        self.reset()

    def reset(self) -> None:
        """Forget earlier frames."""
        self._probe = ChangeProbe()
        self._count: ColorCount | None = None
        colors = self._options.colors if self._fixed is None else len(self._fixed)
        if isinstance(colors, str):
            from livecam.color.video import refitting

            self._count = refitting.ColorCount(replace(self._options, style=None), self._background)
            colors = PaletteOptions.colors
        self._start(int(colors))

    def quantize(
        self,
        image: Image,
        reserved: ArrayLike = (),
        *,
        machines: Sequence[Rectangle] = (),
        seconds: float = 0.04,
    ) -> Quantization:
        """Quantize one frame.

        Args:
            image: Height x width x 3, uint8, BGR.
            reserved: BGR colours that take places in a plain palette as they are. A poster
                favours them within `machines`.
            machines: Boxes, whose colours and details a poster favours.
            seconds: The time since the last frame, by which a poster's colours glide.
        """
        image = read_only(checked_image(image))
        colors = self._checked_reserved(reserved)
        with self._lock:
            change = self._probe.measure(image)
            chosen = self._choose_count(self._count, image) if self._count else None
            if self._options.style == Style.POSTER:
                return self._poster.quantize(image, colors, change, machines, seconds)
            if self._count:
                colors = colors[: self.colors // 3]
            if chosen is not None and not len(colors):
                return quantized_with(image, chosen)
            return self._plain(image, colors, change)

    def _plain(self, image: Image, reserved: Colors, change: Change) -> Quantization:
        palette = self._fitter.update(image, reserved, change)
        error = self._fitter.error
        hysteresis = int(min(HYSTERESIS_PER_NOISE * change.noise * error**0.5, error))
        previous = None if self._fitter.relabelled else self._labels
        quantized, self._labels = apply_palette(image, palette, previous, hysteresis)
        return Quantization(quantized, palette, self._labels)

    def _choose_count(self, chooser: "ColorCount", image: Image) -> Colors | None:
        """On the first frame, returns the palette that the choice rests on."""
        first = None if chooser.count else chooser.begin(image)
        chooser.update(image, self._fitter.error)
        if chooser.count != self.colors:
            self._start(chooser.count)
        return first

    def _start(self, colors: int) -> None:
        self.colors = colors
        """The palette's size, also where it is chosen."""
        self._labels = None
        self._fitter: PaletteFitter
        if self._fixed is not None:
            is_poster = self._options.style == Style.POSTER
            self._fitter = FixedPalette(to_poster_space(self._fixed) if is_poster else self._fixed)
        elif self._options.warm_starts:
            self._fitter = WarmPalette(colors, self.work_size, self._options)
        else:
            from livecam.color.video import refitting

            options = replace(self._options, colors=colors)
            self._fitter = refitting.RefittedPalette(options, self._background)
        self._poster = Poster(self._fitter, colors, self.work_size, self._fixed)

    def _checked_reserved(self, reserved: ArrayLike) -> Colors:
        colors = np.asarray(reserved)
        if colors.size == 0:
            return np.empty((0, 3), np.uint8)
        if self._fixed is not None:
            raise UsageError("no colours can be reserved in a palette that is given")
        valid = colors.ndim == 2 and colors.shape[1] == 3 and colors.dtype.kind in "iu"
        fits = self._count is not None or len(colors) < self.colors
        if not (valid and fits and 0 <= colors.min() <= colors.max() <= 255):
            raise UsageError(f"reserved must be fewer than {self.colors} BGR colours of 0 to 255")
        return colors.astype(np.uint8)


@PaletteOptions.documented
class Quantizer(VideoQuantizer):
    """Reduces frames to a few colours. Each call warm-starts the next, so use one per video.

    Args:
        background: Slow methods and the choice of k run on a thread, and no frame after the
            first waits for them.
    """

    def __init__(
        self,
        colors: int | str = PaletteOptions.colors,
        work_size: int | None = None,
        seed: int = PaletteOptions.seed,
        *,
        background: bool = False,
        **keywords: Unpack[QuantizerKeywords],
    ) -> None:
        given = {**keywords, "colors": colors, "work_size": work_size, "seed": seed}
        super().__init__(PaletteOptions.from_keywords("Quantizer", given), background)
