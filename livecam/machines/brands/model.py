"""The brand model: one posterior over the makes, "another make" and "no farm machine".

It has two stages. A ridge-penalised linear *correction* of the prompts' logits is fitted on the
photos. The *calibration* then weighs prompts, correction, paint, lettering and prior, by how they
did on sources that the correction had not seen.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from livecam.files.models import Arrays, read_stored, stored_bytes
from livecam.imaging.images import Floats
from livecam.machines.brands.cues import Cues, Prompts, softmax
from livecam.machines.brands.lettering import MODEL, NAME, SERIES
from livecam.machines.brands.makes import KINDS
from livecam.machines.network.finder import sigmoid
from livecam.machines.network.mobilenet import DATA

# A make's photos are half trusted when they come from this many sources.
_HALF_TRUSTED_SOURCES = 3
# The odds that are left to a make that builds no machine of this kind.
_UNBUILT_ODDS = 0.02

BUILT_IN = DATA / "brands.safetensors"
_KEY = "livecam-built-in-brands"
_FORMAT_VERSION = 1


@dataclass(frozen=True)
class Correction:
    makes: list[str]
    """Those with photos."""
    sources: list[int]
    """How many sources each one's photos come from."""
    of_makes: Floats
    """Features x makes."""
    of_categories: Floats
    """Features x CATEGORIES."""

    def ordered(self, makes: Sequence[str]) -> "Correction":
        """For just these makes, with zeros for those without photos."""
        place_of = {make: place for place, make in enumerate(self.makes)}
        places = [place_of.get(make, -1) for make in makes]
        sources = np.append(self.sources, 0)[places].tolist()
        of_makes = np.pad(self.of_makes, ((0, 0), (0, 1)))[:, places]
        return Correction(list(makes), sources, of_makes, self.of_categories)

    def categories(self, cues: Cues) -> Floats:
        return np.asarray(cues.categories + cues.features @ self.of_categories)


@dataclass(frozen=True)
class Calibration:
    """The weight of each term, by name."""

    makes: dict[str, float]
    presence: dict[str, float]
    screening: dict[str, float]
    """For presence by the small network alone."""
    taught: dict[str, float]
    threshold: float
    """The chance at which a name is shown."""
    threshold_unread: float
    """Without the text models. Names by appearance alone must be surer to be right as often."""


@dataclass(frozen=True)
class BrandModel:
    correction: Correction
    calibration: Calibration


@dataclass(frozen=True)
class Posterior:
    presence: float
    """The chance that it is a farm machine at all."""
    kinds: Floats
    makes: Floats
    """If it is one: the chance of each make, then of another."""


def make_terms(cues: Cues, correction: Correction, rarity: Floats) -> dict[str, Floats]:
    """Each has a value for every make, and a last one for "another make"."""
    sources = np.array(correction.sources, np.float32)
    trust = sources / (sources + _HALF_TRUSTED_SOURCES)
    corrected = cues.features @ correction.of_makes
    prompts = np.nan_to_num(cues.prompts)
    name = cues.lettering[:, NAME]
    smallness = cues.screening["smallness"]
    terms = {
        "prompts": prompts,
        "prompts when small": prompts * smallness,
        "prompts beside photos": prompts * trust,
        "correction": corrected,
        "correction when small": corrected * smallness,
        "correction by sources": corrected * trust,
        "has photos": sources > 0,
        "sources": trust,
        "livery": cues.livery,
        "builds the kind": np.log(cues.builds + _UNBUILT_ODDS),
        "rarity": rarity,
        "name": name,
        # A name that misleads, on a sign or an implement, is mostly that of a common make.
        "rare name": name * rarity,
        "series": cues.lettering[:, SERIES],
        "model number": cues.lettering[:, MODEL],
        "any lettering": cues.lettering.max(axis=1),
        "misread": cues.misread,
    }
    padded = {key: np.append(values, 0).astype(np.float32) for key, values in terms.items()}
    # A make that a user adds has no prompt, so it is one of the other makes until it is read.
    padded["another make"] = np.append(np.isnan(cues.prompts), True).astype(np.float32)
    padded["unknown word"] = padded["another make"] * cues.unknown_word
    return padded


def presence_terms(cues: Cues, correction: Correction) -> dict[str, float]:
    def margin(logits: Floats) -> float:
        return float(np.logaddexp.reduce(logits[:-1]) - logits[-1])

    return {
        "prompts": margin(cues.categories),
        "corrected": margin(correction.categories(cues)),
        "name": float(cues.lettering[:, NAME].max()),
        **cues.screening,
    }


def logit_from(terms: dict[str, float], weights: dict[str, float]) -> float:
    return sum(weights[key] * value for key, value in terms.items())


def chance_from(terms: dict[str, float], weights: dict[str, float]) -> float:
    return float(sigmoid(np.array(logit_from(terms, weights))))


def posterior(cues: Cues, model: BrandModel, rarity: Floats, log_prior: Floats) -> Posterior:
    """The model's correction is in the cues' order. `log_prior` is the user's, beside ours."""
    correction = model.correction
    calibration = model.calibration
    terms = make_terms(cues, correction, rarity)
    logits = log_prior + sum(calibration.makes[key] * values for key, values in terms.items())
    return Posterior(
        chance_from(presence_terms(cues, correction), calibration.presence),
        softmax(correction.categories(cues)[: len(KINDS)]),
        softmax(logits),
    )


@dataclass(frozen=True, eq=False)
class BuiltInModel:
    """All that was learnt from the prompts and the reference photos."""

    prompts: Prompts
    model: BrandModel
    held_out: list[BrandModel]
    """For each fold, a model that has not seen its sources."""
    folds: dict[str, int]
    """By a short digest of each photo."""
    background_levels: NDArray[np.int8]
    background_scales: Floats
    fingerprint: str = ""

    @property
    def background(self) -> Floats:
        """The features of every machine in the photos: what a taught one is told apart from."""
        return np.asarray(self.background_levels * self.background_scales)


def to_bytes(built_in: BuiltInModel) -> bytes:
    arrays: Arrays = {
        "prompts": built_in.prompts.directions.astype(np.float16),
        "background_levels": built_in.background_levels,
        "background_scales": built_in.background_scales,
    }
    models = []
    for index, model in enumerate([built_in.model, *built_in.held_out]):
        correction = asdict(model.correction)
        for name in ("of_makes", "of_categories"):
            arrays[f"{name}-{index}"] = correction.pop(name).astype(np.float16)
        models.append({"correction": correction, "calibration": asdict(model.calibration)})
    header = {"meanings": built_in.prompts.meanings, "models": models, "folds": built_in.folds}
    return stored_bytes(_KEY, _FORMAT_VERSION, header, arrays)


@cache
def built_in_model(path: Path = BUILT_IN) -> BuiltInModel:
    def assembled(header: dict[str, Any], arrays: Arrays) -> BuiltInModel:
        model, *held_out = (
            BrandModel(
                Correction(
                    of_makes=arrays[f"of_makes-{index}"].astype(np.float32),
                    of_categories=arrays[f"of_categories-{index}"].astype(np.float32),
                    **entry["correction"],
                ),
                Calibration(**entry["calibration"]),
            )
            for index, entry in enumerate(header["models"])
        )
        return BuiltInModel(
            Prompts(arrays["prompts"].astype(np.float32), header["meanings"]),
            model,
            held_out,
            header["folds"],
            arrays["background_levels"],
            arrays["background_scales"],
            hashlib.sha256(path.read_bytes()).hexdigest()[:16],
        )

    return read_stored(path, _KEY, _FORMAT_VERSION, "livecam's training scripts", assembled)
