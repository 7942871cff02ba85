"""Made-up kinds of seed, after beans, peas, grains, coffee and sunflower; and flat shapes."""

from dataclasses import dataclass

import numpy as np

from scripts.training.seeds import kernels as k
from scripts.training.seeds.surfaces import log_uniform

_ANGLES = np.linspace(-np.pi, np.pi, k.OUTLINE_POINTS, endpoint=False)
# Blue, green and red.
_COLORS = (
    *(
        (0.88, 0.9, 0.9),
        (0.74, 0.85, 0.9),
        (0.42, 0.66, 0.82),
        (0.36, 0.52, 0.7),
        (0.2, 0.68, 0.92),
    ),
    *(
        (0.16, 0.27, 0.42),
        (0.1, 0.15, 0.22),
        (0.08, 0.08, 0.09),
        (0.13, 0.13, 0.42),
        (0.62, 0.68, 0.9),
    ),
    *((0.25, 0.5, 0.42), (0.25, 0.48, 0.88), (0.22, 0.35, 0.62), (0.5, 0.58, 0.62)),
)


def _color(random) -> np.ndarray:
    if random.random() < 0.1:
        return random.uniform(0, 1, 3)
    usual = np.array(_COLORS[random.integers(len(_COLORS))])
    return usual * random.uniform(0.8, 1.15) * random.normal(1, 0.05, 3)


def _polygon(corners: int, inner: float = 0.0) -> np.ndarray:
    """With `inner`, a star."""
    half = np.pi / corners
    angle = np.abs(_ANGLES % (2 * half) - half)
    inner = inner or np.cos(half)
    return inner * np.sin(half) / (np.sin(half - angle) * 1.0 + inner * np.sin(angle))


@dataclass(frozen=True)
class Variety:
    usual: np.ndarray
    outline: np.ndarray
    roughness: float
    size_spread: float
    color_spread: float
    is_flat: bool

    @classmethod
    def any(cls, random, width: float, is_flat: bool) -> "Variety":
        def sometimes(chance: float, low: float, high: float) -> float:
            return log_uniform(random, low, high) * (random.random() < chance)

        usual = np.zeros(k.FIELDS)
        low, high = random.choice(
            [(1, 1.2), (1.2, 1.9), (1.9, 3.2), (3, 5.5)], p=[0.3, 0.38, 0.27, 0.05]
        )
        usual[k.LENGTH], usual[k.WIDTH] = width / 2 * random.uniform(low, high), width / 2
        usual[k.COLOR : k.COLOR + 3], usual[k.MARKING : k.MARKING + 3] = (
            _color(random),
            _color(random),
        )
        is_rice = low > 1.5 and random.random() < 0.4
        if is_rice:
            usual[k.COLOR : k.COLOR + 3] = random.uniform(0.75, 1.05) * random.normal(1, 0.025, 3)
        usual[[k.FLATNESS, k.STRETCH, k.CREASE_WIDTH, k.SHINE]] = 1
        power = random.choice([2, random.uniform(1.55, 2), random.uniform(2, 3.2)])
        outline = (np.abs(np.cos(_ANGLES)) ** power + np.abs(np.sin(_ANGLES)) ** power) ** (
            -1 / power
        )
        if is_flat:
            if random.random() < 0.4:
                corners = random.choice([3, 4, 4, 5, 6])
                outline = 1.3 * _polygon(corners, (corners > 4) * sometimes(0.7, 0.36, 0.6))
                usual[k.LENGTH] = usual[k.WIDTH] * random.choice([1, 1, random.uniform(1, 2)])
            spread = sometimes(0.6, 0.02, 0.25)
            return cls(
                usual, outline, sometimes(0.2, 0.003, 0.02), spread, sometimes(0.4, 0.01, 0.3), True
            )
        for field, chance, low, high in (
            *((k.BEND, 0.2, 0.1, 0.5), (k.TAPER, 0.4, 0.05, 0.5), (k.ROUNDING, 1, 0.45, 1)),
            *((k.FLATNESS, 1, 1, 4), (k.MOTTLE, 0.3, 0.15, 1), (k.MOTTLE_GRAIN, 1, 1, 7)),
            *(
                (k.SPECKLE, 1, 0.01, 0.13),
                (k.WRINKLE, 0.7, 0.02, 0.3),
                (k.WRINKLE_GRAIN, 1, 1.5, 9),
            ),
            *((k.CREASE, 0.35, 0.4, 1), (k.CREASE_WIDTH, 1, 0.05, 0.2), (k.SPOT, 0.35, 0.12, 0.55)),
            *((k.TIP, 0.2, 0.3, 1.3), (k.GLOSS, 0.75, 0.03, 0.8), (k.SHINE, 1, 6, 150)),
        ):
            usual[field] = sometimes(chance, low, high)
        usual[k.STRETCH] += sometimes(0.35, 2, 15)
        usual[k.MOTTLE_LEVEL], usual[k.RIM] = random.uniform(-0.4, 0.9), random.uniform(-0.25, 0.12)
        usual[k.CREASE_TONE] = random.choice(
            [random.uniform(0, 0.5), random.uniform(1.3, 2.4)], p=[0.75, 0.25]
        )
        usual[k.SPOT_TONE] = random.choice([0.1, 0.5, 1.1])
        spreads = log_uniform(random, 0.03, 0.17), log_uniform(random, 0.02, 0.3)
        if is_rice:  # Light passes through it, so little shows where two grains meet.
            usual[[k.MOTTLE, k.CREASE, k.SPOT, k.TIP, k.RIM, k.BEND]] = 0
            usual[[k.ROUNDING, k.SPECKLE, k.WRINKLE, k.GLOSS]] *= random.uniform(0.1, 0.7)
            spreads = spreads[0], 0.02
        return cls(usual, outline, log_uniform(random, 0.004, 0.05), *spreads, False)

    def seeds(self, random, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Rows of their numbers, and of their outlines."""
        seeds = np.tile(self.usual, (count, 1))
        sizes = random.normal(0, self.size_spread, (count, 1)) + random.normal(
            0, self.size_spread / 2, (count, 2)
        )
        seeds[:, [k.LENGTH, k.WIDTH]] *= np.exp(sizes)
        tones = random.normal(0, self.color_spread, (count, 1)) + random.normal(
            0, self.color_spread / 4, (count, 3)
        )
        seeds[:, k.COLOR : k.COLOR + 3] = (seeds[:, k.COLOR : k.COLOR + 3] * np.exp(tones)).clip(
            0, 1.05
        )
        seeds[:, [k.NOISE_X, k.NOISE_Y]] = random.uniform(100, 900, (count, 2))
        if not self.is_flat:
            # Each lies on another side, and a few are broken.
            seeds[:, [k.BEND, k.TAPER]] *= random.uniform(-1.2, 1.2, (count, 2))
            seeds[:, [k.CREASE, k.SPOT]] *= random.random((count, 2)) < random.uniform(0.3, 1)
            seeds[:, [k.WRINKLE, k.MOTTLE]] *= random.uniform(0.3, 1.2, (count, 2))
            seeds[:, k.CREASE_PLACE] = random.normal(0, 0.17, count)
            seeds[:, [k.SPOT_X, k.SPOT_Y]] = random.uniform(-0.9, 0.9, (count, 2))
            short = np.maximum(seeds[:, k.WIDTH], 0.6 * seeds[:, k.LENGTH])
            seeds[:, k.LENGTH] = np.where(random.random(count) < 0.02, short, seeds[:, k.LENGTH])
        lobes = np.arange(2, 9)[:, None]
        waves = np.concatenate(
            [wave(lobes * _ANGLES) * (3 / lobes) ** 1.3 for wave in (np.sin, np.cos)]
        )
        return seeds, self.outline * np.exp(
            random.normal(0, self.roughness, (count, len(waves))) @ waves
        )
