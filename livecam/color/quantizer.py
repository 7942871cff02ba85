"""The quantizer for video: keeps a palette from frame to frame, and applies it."""

import threading
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from livecam.color.apply import Labels, apply_palette
from livecam.color.motion import ChangeProbe
from livecam.color.quantization import Quantization
from livecam.color.recipe import Recipe
from livecam.color.warm import WarmPalette
from livecam.errors import UsageError
from livecam.images import Colors, Image, checked_image
from livecam.jit import read_only
from livecam.options import COLORS, WORK_SIZE, from_options

if TYPE_CHECKING:
    from livecam.color.refitting import ColorCount, RefittedPalette

# In a still scene a pixel keeps its colour until noise no longer explains the gain from changing.
# That gain scales with the noise and with the gap between colours, which goes as the RMS error.
LOYALTY_PER_NOISE, MAX_LOYALTY_PER_ERROR = 10, 1.0


class Quantizer:
    """Reduces frames to a few colours. Each call warm-starts the next, so use one per video.

    `options` are the other fields of `Recipe`. With `background`, slow methods and the choice of k
    run on a thread, and no frame after the first waits for them.
    """

    def __init__(
        self,
        colors: int | str = COLORS.default,
        work_size: int = WORK_SIZE.default,
        seed: int = 0,
        *,
        background: bool = False,
        **options: Any,
    ) -> None:
        given = {**options, "colors": colors, "work_size": work_size, "seed": seed}
        self._recipe, self._background = from_options(Recipe, "Quantizer", given), background
        self.work_size = WORK_SIZE.checked(work_size)
        self._labels: Labels | None
        self._lock = threading.Lock()
        self.reset()

    def reset(self) -> None:
        """Forget earlier frames."""
        self._probe = ChangeProbe()
        self._count: ColorCount | None = None
        if isinstance(self._recipe.colors, str):
            from livecam.color import refitting

            self._count = refitting.ColorCount(self._recipe, self._background)
        self._start(COLORS.default if self._count else int(self._recipe.colors))

    def quantize(self, image: Image, reserved: ArrayLike = ()) -> Quantization:
        """Quantize one frame. `reserved` BGR colours take places in the palette as they are."""
        image = read_only(checked_image(image))
        colors = self._checked_reserved(reserved)
        with self._lock:
            if self._count:
                chosen = self._choose_count(self._count, image)
                colors = colors[: self.colors // 3]
                if chosen is not None and not len(colors):
                    painted, labels = apply_palette(image, chosen)
                    return Quantization(painted, chosen, labels)
            change = self._probe.measure(image)
            palette, error = self._keeper.update(image, colors, change), self._keeper.error
            loyalty = int(
                min(LOYALTY_PER_NOISE * change.noise * error**0.5, MAX_LOYALTY_PER_ERROR * error)
            )
            previous = None if self._keeper.relabelled else self._labels
            painted, self._labels = apply_palette(image, palette, previous, loyalty)
            return Quantization(painted, palette, self._labels)

    def _choose_count(self, chooser: "ColorCount", image: Image) -> Colors | None:
        """On the first frame, returns the palette that the choice rests on."""
        first = None if chooser.count else chooser.begin(image)
        chooser.update(image, self._keeper.error)
        if chooser.count != self.colors:
            self._start(chooser.count)
        return first

    def _start(self, colors: int) -> None:
        self.colors = colors
        """The palette's size, also where it is chosen."""
        self._labels = None
        self._keeper: WarmPalette | RefittedPalette
        if self._recipe.warm_starts:
            self._keeper = WarmPalette(colors, self.work_size, self._recipe)
        else:
            from livecam.color import refitting

            recipe = replace(self._recipe, colors=colors)
            self._keeper = refitting.RefittedPalette(recipe, self._background)

    def _checked_reserved(self, reserved: ArrayLike) -> Colors:
        colors = np.asarray(reserved)
        if colors.size == 0:
            return np.empty((0, 3), np.uint8)
        valid = colors.ndim == 2 and colors.shape[1] == 3 and colors.dtype.kind in "iu"
        fits = self._count is not None or len(colors) < self.colors
        if not (valid and fits and 0 <= colors.min() <= colors.max() <= 255):
            raise UsageError(f"reserved must be fewer than {self.colors} BGR colours of 0 to 255")
        return colors.astype(np.uint8)
