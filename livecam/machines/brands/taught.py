"""Taught names: telling a user's own machines from each other and from all the rest.

Ridge regression separates each name's photos from the built-in ones. On its own it also learns
the yard that they were taken in, so a machine must have the name's paint and make as well.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from livecam.imaging.images import Doubles, Floats
from livecam.machines.brands.cues import paint_in

RIDGE = 2.0
# Three altered views of a photo weigh as much as the photo.
ALTERED_WEIGHT = 1 / 3
# A name's own photos, left out, are taken to score at least this many of the background's
# deviations.
_LEAST_DEVIATIONS = 3
_MOST_PAINTS = 64
# The calibration is for names that may cover a whole make. One machine has lookalikes that are not
# it, so its odds are multiplied by this.
ONE_MACHINE_ODDS = 0.25


@dataclass(frozen=True)
class Sample:
    """One of the user's photos, as the models see it."""

    name: str
    source: str
    features: Floats
    """A row for the photo itself, then one for each altered view."""
    makes: Floats
    """The posterior over the makes, from the photo itself."""


@dataclass(frozen=True)
class TaughtName:
    name: str
    make: str | None
    weights: Floats
    usual_score: float
    """Of its own photos, each left out with the others of its source."""
    deviation: float
    """Of the background's scores."""
    paints: Floats
    makes: dict[str, float]
    """Which makes its photos look like. What is missing to 1 is "another make"."""
    log_prior: float = 0.0

    def terms(self, features: Floats, makes: dict[str, float]) -> dict[str, float]:
        score = float(features @ self.weights)
        agreement = sum(np.sqrt(chance * makes.get(make, 0)) for make, chance in self.makes.items())
        return {
            "share of the usual score": min(score / self.usual_score, 1.25),
            "deviations": float(np.arcsinh(score / self.deviation)),
            "paint": float(np.log(1.01 - (self.paints @ paint_in(features)).max())),
            "make": float(np.log(agreement + 0.01)),
            "constant": 1.0,
        }


def fit_names(
    samples: Sequence[Sample],
    names: dict[str, str | None],
    makes: Sequence[str],
    background: Floats,
) -> list[TaughtName]:
    """`names` gives each one's make. Samples of any other name count against them all."""
    rows = np.concatenate([sample.features for sample in samples]).astype(np.float64)
    owners = np.repeat(np.arange(len(samples)), [len(sample.features) for sample in samples])
    is_photo = np.diff(owners, prepend=-1) > 0
    roots = np.sqrt(np.where(is_photo, 1, ALTERED_WEIGHT))[:, None]
    targets = np.array([[sample.name == name for name in names] for sample in samples])[owners]
    rows, targets = rows * roots, targets * roots
    gram = background.T @ background + rows.T @ rows + RIDGE * np.eye(rows.shape[1])
    solved = np.asarray(np.linalg.solve(gram, rows.T), np.float64)
    weights = solved @ targets
    left_out = np.zeros_like(targets)
    groups = np.array(_groups(samples))[owners]
    for own in (groups == group for group in np.unique(groups)):
        left_out[own] = _left_out(rows[own], solved[:, own], targets[own], weights)
    left_out = left_out[is_photo]
    deviations = (background @ weights).std(axis=0)

    taught = []
    for column, (name, make) in enumerate(names.items()):
        own = [index for index, sample in enumerate(samples) if sample.name == name]
        usual = max(np.median(left_out[own, column]), _LEAST_DEVIATIONS * deviations[column])
        paints = paint_in(np.concatenate([samples[index].features for index in own]))
        chances = np.mean([samples[index].makes for index in own], axis=0)
        looks_like = {key: float(x) for key, x in zip(makes, chances, strict=False) if x > 1e-3}
        if make:
            looks_like = {key: chance / 2 for key, chance in looks_like.items()}
            looks_like[make] = looks_like.get(make, 0) + 0.5
        taught.append(
            TaughtName(
                name,
                make,
                weights[:, column].astype(np.float32),
                float(usual),
                float(deviations[column]),
                paints[:: 1 + len(paints) // _MOST_PAINTS],
                looks_like,
                np.log(ONE_MACHINE_ODDS) if _is_one_machine(name, samples, makes) else 0.0,
            )
        )
    return taught


def _is_one_machine(name: str, samples: Sequence[Sample], makes: Sequence[str]) -> bool:
    """A name of the user's own, taught from several views of each sighting or occasion."""
    sources = [sample.source for sample in samples if sample.name == name]
    return name not in makes and len(sources) >= 2 * len(set(sources))


def _groups(samples: Sequence[Sample]) -> list[str]:
    """A video's frames are left out together, unless they are all that there is of their name."""
    sources = Counter(name for name, _ in {(sample.name, sample.source) for sample in samples})
    return [
        f"source {sample.source}" if sources[sample.name] > 1 else f"photo {index}"
        for index, sample in enumerate(samples)
    ]


def _left_out(rows: Doubles, solved: Doubles, targets: Doubles, weights: Doubles) -> Doubles:
    """Their scores, had none of these rows been fitted on."""
    errors = np.linalg.solve(np.eye(len(rows)) - rows @ solved, targets - rows @ weights)
    return np.asarray(targets - errors)
