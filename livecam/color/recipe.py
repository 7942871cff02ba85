"""How a palette is to be made. Every option is checked here, for all who take it."""

import os
from dataclasses import dataclass

from livecam import options
from livecam.options import COLORS, CUTOFF, FUZZINESS, MAX_ITER, QUALITY, TOLERANCE, Method


@dataclass(frozen=True)
class Recipe:
    colors: int | str = COLORS.default
    """A number, `auto` or `silhouette`."""
    work_size: int | None = None
    """The default differs between video and stills."""
    seed: int = 0
    method: str = Method.KMEANS
    quality: float = QUALITY.default
    color_model: str | os.PathLike[str] | None = None
    restarts: int | None = None
    tolerance: float = TOLERANCE.default
    max_iter: int = MAX_ITER.default
    fuzziness: float = FUZZINESS.default
    cutoff: float = CUTOFF.default

    def __post_init__(self) -> None:
        object.__setattr__(self, "colors", options.checked_colors(self.colors))
        options.checked_choice("method", self.method, Method)
        for limits, value in (
            (options.WORK_SIZE, self.work_size),
            (options.RESTARTS, self.restarts),
        ):
            if value is not None:
                limits.checked(value)
        options.SEED.checked(self.seed)
        QUALITY.checked(self.quality)
        TOLERANCE.checked(self.tolerance)
        MAX_ITER.checked(self.max_iter)
        FUZZINESS.checked(self.fuzziness)
        CUTOFF.checked(self.cutoff)

    @property
    def warm_starts(self) -> bool:
        """k-means follows a video. Any other method is fitted afresh, now and then."""
        return self.method == Method.KMEANS

    @property
    def tunes_search(self) -> bool:
        search = self.restarts, self.tolerance, self.max_iter
        return search != (None, TOLERANCE.default, MAX_ITER.default)
