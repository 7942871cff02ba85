"""A brand model: kernel ridge regression over one exemplar for each photo it was fitted on."""

from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from livecam.images import Floats
from livecam.machines.describing import Description
from livecam.machines.liveries import KINDS

# The similarity of two descriptions is exp(SHARPNESS * (cosine - 1)).
SHARPNESS = 0.25


def unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))


def similarity(first: Floats, second: Floats) -> Floats:
    return np.exp(SHARPNESS * (first @ second.T - 1))


@dataclass(frozen=True)
class Space:
    """Standardises features, then damps the directions that light, blur and framing move."""

    mean: Floats
    scale: Floats
    nuisance: Floats
    damping: Floats

    def embed(self, features: Floats) -> Floats:
        standard = (features - self.mean) / self.scale
        return unit(standard - (standard @ self.nuisance * self.damping) @ self.nuisance.T)


@dataclass(frozen=True)
class Exemplars:
    codes: NDArray[np.int8]
    """Directions in the space, one row a photo."""
    names: list[str]
    kinds: list[str]
    sources: list[int]

    @cached_property
    def vectors(self) -> Floats:
        return unit(self.codes.astype(np.float32))


@dataclass(frozen=True)
class Calibration:
    """Fitted on scores that each photo got with its own source left out."""

    temperature: float
    other_bias: float
    presence: list[float]
    """Logistic weights of the machine score, the cues and the finder's score; then a constant."""
    correctness: list[float]
    """Logistic weights of `naming.correctness_inputs`; then a constant."""
    brand_bias: dict[str, float]
    threshold: float
    """The confidence at which a name is shown."""


@dataclass(frozen=True)
class Evidence:
    """What one look says. Several looks are combined by averaging."""

    brands: Floats
    """A score for each brand, then one for any other."""
    kinds: Floats
    presence: float
    """Log odds that it is a machine at all."""
    paint: Floats
    detail: float
    averaged: float = 0.0
    """From 0 for one picture to 1 for many different looks."""

    def mixed(self, other: "Evidence", share: float) -> Self:
        pairs = ((getattr(self, f.name), getattr(other, f.name)) for f in fields(self))
        return type(self)(*(mine + share * (theirs - mine) for mine, theirs in pairs))


@dataclass(frozen=True)
class BrandModel:
    space: Space
    exemplars: Exemplars
    weights: Floats
    """A row for each exemplar. Columns: the brands, any other brand, the kinds, machine or not."""
    brands: list[str]
    calibration: Calibration
    network: str
    """The fingerprint of the network and the description that it was fitted on."""
    tentative: list[str] = field(default_factory=list)
    """Brands with too few sources to be measured. They are candidates, and not named."""
    taught: list[str] = field(default_factory=list)
    photos: list[str] = field(default_factory=list)
    """Short digests of the photos, to tell when it is measured on its own."""

    def evidence(self, description: Description, finder_score: float) -> Evidence:
        near = similarity(self.space.embed(description.features), self.exemplars.vectors)
        return evidence_from(near @ self.weights, description, finder_score, self.calibration)


def presence_inputs(scores: Floats, description: Description, finder_score: float) -> list[float]:
    return [scores[-1], *description.cues, finder_score]


def evidence_from(
    scores: Floats, description: Description, finder_score: float, calibration: Calibration
) -> Evidence:
    presence = np.dot(
        [*presence_inputs(scores, description, finder_score), 1], calibration.presence
    )
    brands, kinds = np.split(scores[:-1], [-len(KINDS)])
    return Evidence(brands, kinds, float(presence), description.paint, float(description.cues[-1]))
