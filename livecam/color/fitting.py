"""Centroids that follow a video: fitted afresh after a cut, warm-started otherwise."""

import numpy as np

from livecam.color import kmeans
from livecam.color.recipe import Recipe
from livecam.images import Colors, Floats

# The weight that earlier batches keep. Counts that only grow would freeze the palette.
COUNT_DECAY = 0.7
# One colour of k accounts for about 1/k of the error. A relocation must gain this part of that;
# more in a still scene, where it costs the centroids that were averaged over many batches.
MOVING_GAIN, STILL_GAIN = 0.1, 0.25
SEED_TRIALS = 4
FRESH_STEPS, FRESH_TOLERANCE = 60, 2e-4
# Relocations tried in a fresh fit. A small palette has deep local minima and cheap tries.
FRESH_TRIES = 24
# Pixels searched after a cut, where later frames go on improving, and on a first frame.
QUICK_PIXELS, THOROUGH_PIXELS = 4096, 16_384
STILL_TRY_EVERY = 4
# The part of the error that centroids may owe to lagging.
MOST_LAG = 0.01
# In a larger palette one colour matters little and a try costs much, so most frames make none.
ALWAYS_TRY = 64
# The largest palettes have a colour near every pixel already, and take one step a frame.
FOLLOWING_STEPS = 6


class Centroids:
    """k colours, the weight of the pixels behind each, and which of them are reserved."""

    def __init__(self, count: int, random: np.random.Generator) -> None:
        self.values: Floats = np.zeros((count, 3), np.float32)
        self.fixed = np.zeros(count, np.bool_)
        self._counts = np.zeros(count)
        self._random = random

    def reserve(self, colors: Colors) -> None:
        """Pin these colours, each in the slot whose colour is nearest, and free the others."""
        self.fixed[:] = False
        for color in colors:
            distances = np.square(self.values - color).sum(axis=1)
            slot = np.where(self.fixed, np.inf, distances).argmin()
            self.values[slot], self.fixed[slot] = color, True

    def fit_afresh(self, batch: Floats, thorough: bool) -> None:
        """Search on a part of the batch, where tries are cheap, and finish on all of it."""
        size = max(THOROUGH_PIXELS if thorough else QUICK_PIXELS, 128 * len(self.values))
        part = kmeans.thinned(batch, size)
        self._reseed(part, self.fixed)
        error = kmeans.converge(part, self.fixed, FRESH_STEPS, 5 * FRESH_TOLERANCE, self.values)
        for _ in range(min(FRESH_TRIES, (1024 if thorough else 256) // len(self.values))):
            error = self._try_relocation(part, error, 12, 0.0)
        self._fill_empty(batch)
        kmeans.converge(batch, self.fixed, FRESH_STEPS, FRESH_TOLERANCE, self.values)
        self._counts[:] = 0

    def fit_as_told(self, batch: Floats, recipe: Recipe) -> None:
        """Afresh, with the user's restarts, tolerance and number of steps."""
        from livecam.color.methods.restarts import best_of_restarts

        reserved = np.rint(self.values[self.fixed]).astype(np.uint8)
        self.values = best_of_restarts(batch, len(self.values), recipe, None)
        self.reserve(reserved)
        self._fill_empty(batch)
        self._counts[:] = 0

    def follow(self, batch: Floats) -> None:
        """Keep up with a moving scene, and try one way out of a local minimum."""
        self._counts[:] = 0
        steps = FOLLOWING_STEPS if len(self.values) <= 2 * ALWAYS_TRY else 1
        error = kmeans.converge(batch, self.fixed, steps, 4e-3, self.values)
        if (
            len(self.values) <= ALWAYS_TRY
            or self._random.integers(len(self.values)) < ALWAYS_TRY / 2
        ):
            self._try_relocation(batch, error, 3, MOVING_GAIN / len(self.values))

    def lags_behind(self, batch: Floats) -> bool:
        """In a slow fade no frame differs from the last, yet an average over batches is late."""
        labels, distances, _ = kmeans.assign(batch, self.values)
        means, counts = self.values.copy(), np.zeros(len(self.values))
        kmeans.update(batch, labels, self.fixed, means, counts)
        chance = 4 * len(means) / batch.shape[1]
        lag = counts @ np.square(means - self.values).sum(axis=1)
        return bool(lag > (MOST_LAG + chance) * kmeans.total(distances))

    def refine(self, batch: Floats) -> None:
        """Average over the batches of a still scene, and look out for something new in it."""
        self._counts *= COUNT_DECAY
        labels, distances, _ = kmeans.assign(batch, self.values)
        kmeans.update(batch, labels, self.fixed, self.values, self._counts)
        if self._random.integers(STILL_TRY_EVERY):
            return
        flattery = 2 * len(self.values) / batch.shape[1]  # The trial alone is fitted to this batch.
        gain = STILL_GAIN / len(self.values) + flattery
        self._try_relocation(batch, kmeans.total(distances), 2, gain)

    def _fill_empty(self, batch: Floats) -> None:
        """Give centroids that own no pixel the worst-fitted colours."""
        labels = kmeans.assign(batch, self.values)[0]
        keep = self.fixed | (np.bincount(labels, minlength=len(self.values)) > 0)
        if not keep.all():
            self._reseed(batch, keep)

    def rounded(self) -> Floats:
        return np.rint(self.values)

    def _chances(self) -> Floats:
        return self._random.random((len(self.values), SEED_TRIALS), np.float32)

    def _reseed(self, batch: Floats, keep: kmeans.Flags) -> None:
        distances = kmeans.assign(batch, self.values[keep])[1]
        kmeans.seed(batch, self._chances(), keep, distances, self.values)
        self._counts[~keep] = 0

    def _try_relocation(self, batch: Floats, error: float, steps: int, gain: float) -> float:
        trial = self.values.copy()
        kmeans.relocate(batch, self._chances(), self.fixed, trial)
        trial_error = kmeans.converge(batch, self.fixed, steps, 2e-3, trial)
        if trial_error >= (1 - gain) * error:
            return error
        self.values = trial
        self._counts[:] = 0
        return trial_error
