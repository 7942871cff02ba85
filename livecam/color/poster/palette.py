"""The poster's palette: which pixels it is fitted on, and how it glides from frame to frame."""

import cv2
import numpy as np
from numpy.typing import NDArray

from livecam.color.palettes import as_picture
from livecam.color.poster.smoothing import NEUTRAL, Smoother, to_bgr, to_poster_space
from livecam.imaging.images import Colors, Floats, Image

# A machine gets half of the batch once it has this share of the frame, and less before.
FULL_WEIGHT_SHARE = 0.02
# On a machine, pixels count for more up to this chroma. A grey one counts for this share of that.
VIVID_LEVELS, GREY_SHARE = 24.0, 0.08
# Tyres and shadows give a machine its shape, so what is darker than this counts for more.
DARK_LEVEL, DARK_SHARE = 18.0, 0.3
# A colour's pixels together count as their number to this power, so that no sky takes three places.
AREA_POWER = 0.6
# A mean is duller than what it stands for. This makes up for that, from this RMS error on in full.
CHROMA_GAIN, CONTRAST_GAIN, FULL_GAIN_LEVELS = 0.09, 0.06, 8.0
# A colour on screen moves by at most this much: 3 levels a frame at 30 fps, which is not seen.
GLIDE_LEVELS_PER_SECOND, MOST_STEP_LEVELS = 90.0, 6.0
# Of the machine's half, this much is drawn from its paint, however little of that shows.
PAINT_SHARE = 0.35
_CANDIDATE_CELLS = 12_000


def weighted_sample(
    smoother: Smoother, paints: Colors, count: int, random: np.random.Generator
) -> Image:
    """Pixels in the poster's space. Half are the machines', above all in their `paints` (BGR) and
    other colours that the scenery lacks."""
    step = max(1, round((smoother.on_machine.size / _CANDIDATE_CELLS) ** 0.5))
    top, left = random.integers(step, size=2) % smoother.on_machine.shape
    cells = smoother.cells[:, top::step, left::step].reshape(3, -1)
    is_machine = smoother.on_machine[top::step, left::step].ravel() > 0.5
    pixels = (cells.T + (NEUTRAL + 0.5)).clip(0, 255).astype(np.uint8)
    bins = (pixels >> 3) @ np.array([1024, 32, 1], np.int32)
    in_scenery = _density(bins, ~is_machine)
    weights = in_scenery ** np.float32(AREA_POWER - 1)
    weights *= 0.5 + smoother.subject[top::step, left::step].ravel()
    weights = _normalised(np.where(is_machine, 0, weights))
    if is_machine.any():
        on_machines = _density(bins, is_machine)
        vividness = np.minimum((cells[1] ** 2 + cells[2] ** 2) / VIVID_LEVELS**2, 1)
        vividness += np.where(cells[0] < DARK_LEVEL, DARK_SHARE, GREY_SHARE)
        own = np.where(is_machine, vividness * on_machines / (on_machines + in_scenery), 0)
        own = _normalised(own)
        if len(paints):
            own += PAINT_SHARE * (_near_paints(pixels, paints, is_machine) - own)
        weights += own * min(1, (is_machine.mean() / FULL_WEIGHT_SHARE) ** 0.5)
    reach = weights.cumsum()
    drawn = np.searchsorted(reach, (np.arange(count) + 0.5) / count * reach[-1])
    return as_picture(pixels.take(drawn, axis=0))


def _near_paints(pixels: Colors, paints: Colors, counted: NDArray[np.bool_]) -> Floats:
    """The first paint is the body's, and counts double. Sun and shade are one paint."""
    weights = np.zeros(len(pixels), np.float32)
    candidates = pixels[counted].astype(np.float32)
    for rank, paint in enumerate(to_poster_space(paints)):
        distances = np.square(candidates - paint) @ np.array([0.1, 1, 1], np.float32)
        radius = 1 + 0.3 * np.linalg.norm(paint[1:] - NEUTRAL[1:])
        weights[counted] += _normalised(np.exp(-distances / radius**2)) / (1 + rank)
    return _normalised(weights)


def _density(bins: NDArray[np.int32], counted: NDArray[np.bool_]) -> Floats:
    """For each pixel, the share of the counted ones that have about its colour."""
    counts = np.bincount(bins[counted], minlength=32**3).astype(np.float32).reshape(-1, 32)
    nearby = np.asarray(cv2.GaussianBlur(counts, (3, 3), 0), np.float32).ravel()
    return np.asarray(nearby[bins] / max(1, int(counted.sum())) + 1e-4)


def _normalised(weights: Floats) -> Floats:
    return np.asarray(weights / max(float(weights.sum()), 1e-9), np.float32)


def without_twins(centroids: Colors) -> Colors:
    """In a bare scene, spare colours would split a flat area along its noise. The more colours
    are asked for, the closer they may lie."""
    least_levels = min(4, 32 / len(centroids))
    distances = np.linalg.norm(centroids[:, None] - centroids.astype(np.float32), axis=2)
    kept = np.ones(len(centroids), np.bool_)
    for first, second in np.argwhere(np.triu(distances < least_levels, 1)):
        kept[second] &= not kept[first]
    return np.asarray(centroids[kept])


def shown_colors(centroids: Colors, error: float) -> Floats:
    """In BGR. A picture that the palette matches exactly keeps its colours."""
    strength = min(1, error**0.5 / FULL_GAIN_LEVELS)
    middle = np.array([centroids[:, 0].mean(), *NEUTRAL[1:]], np.float32)
    gains = 1 + strength * np.array([CONTRAST_GAIN, CHROMA_GAIN, CHROMA_GAIN], np.float32)
    return to_bgr(middle + gains * (centroids - middle))


class GlidingPalette:
    """Follows a fitted palette by small steps. A row is a centroid and its colour on screen."""

    def __init__(self) -> None:
        self._now = self._goal = np.empty((0, 6), np.float32)

    def aim_at(self, centroids: Colors, error: float, count: int, at_once: bool) -> None:
        goal = np.resize(np.hstack([centroids, shown_colors(centroids, error)]), (count, 6))
        if at_once or len(self._now) != count:
            self._now = self._goal = goal
        else:
            self._goal = goal[_pairing(self._now[:, :3], goal[:, :3])]

    def step(self, seconds: float) -> tuple[Colors, Colors]:
        """The centroids and their colours, each once."""
        way = self._goal - self._now
        reach = min(GLIDE_LEVELS_PER_SECOND * seconds, MOST_STEP_LEVELS)
        lengths = np.linalg.norm(way[:, 3:], axis=1, keepdims=True)
        self._now = self._now + way * np.minimum(1, reach / np.maximum(lengths, 1e-6))
        rows = np.rint(self._now).astype(np.uint8)
        firsts = np.sort(np.unique(rows[:, 3:] @ (1, 1 << 8, 1 << 16), return_index=True)[1])
        return rows[firsts, :3], rows[firsts, 3:]


def _pairing(starts: Floats, goals: Floats) -> NDArray[np.int64]:
    """A goal for each start, so that the ways are short. The order mostly holds already, so a few
    swaps do, and SciPy need not be loaded."""
    costs = np.square(starts[:, None] - goals).sum(axis=2)
    order = np.arange(len(starts))
    for _ in range(2 * len(order)):
        own = costs[:, order]
        gains = own.diagonal()[:, None] + own.diagonal() - own - own.T
        first, second = np.unravel_index(gains.argmax(), gains.shape)
        if gains[first, second] < 1:
            break
        order[[first, second]] = order[[second, first]]
    return order
