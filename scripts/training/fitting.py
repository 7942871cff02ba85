"""Fitting the brand model on some folds: the correction, then the calibration and its threshold."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from livecam.machines.brands.cues import CATEGORIES, CueReader, Cues, Prompts
from livecam.machines.brands.features import View
from livecam.machines.brands.makes import built_in_catalogue
from livecam.machines.brands.model import (
    BrandModel,
    Calibration,
    Correction,
    make_terms,
    posterior,
    presence_terms,
)
from livecam.machines.training.photos import NO_MACHINE, UNLABELLED, Photo
from scripts.reference import is_for_fitting, is_wild
from scripts.training import regression
from scripts.training.examples import Example

MAKE_RIDGE, CATEGORY_RIDGE, CALIBRATION_RIDGE = 0.4, 0.4, 0.1
# What the correction starts from: each step of rarity takes this much off a make's logit.
RARITY_LOGITS = 2.0
# Beside a photo's weight of 1. Altered views are harder than most views that get a name, so they
# have less say in how sure the model is.
ALTERED_IN_CORRECTION, ALTERED_IN_CALIBRATION = 1 / 3, 0.1
# Each photo counts again by this much with its make struck from the list, as "another make".
STRUCK_WEIGHT = 0.05
# False boxes are rare in photos and common in video, so together they weigh this share of machines.
FALSE_BOX_SHARE = 0.3
# Of the names shown: on all photos, and on the wild ones alone.
WANTED_PRECISION, WANTED_WILD_PRECISION = 0.985, 0.96
THRESHOLDS = np.arange(0.6, 0.925, 0.01).round(2)

Folds = frozenset[int]


@dataclass(frozen=True, eq=False)
class Row:
    photo: Photo
    fold: int
    view: View
    cues: Cues
    is_clean: bool

    @property
    def is_branded(self) -> bool:
        return self.photo.name not in (NO_MACHINE, UNLABELLED)


class Fitter:
    """Whatever is calibrated on a row was corrected without that row's fold."""

    def __init__(self, prompts: Prompts, examples: list[Example]) -> None:
        self.reader = CueReader(prompts, built_in_catalogue())
        self.rows = [
            Row(example.photo, example.fold, view, self.reader.read(view), is_clean)
            for example in examples
            if is_for_fitting(example.photo)
            for is_clean, views in ((True, example.clean), (False, example.altered))
            for view in views
        ]
        self.correction = cache(self._correction)
        self._reader_without = cache(
            lambda make: CueReader(prompts, built_in_catalogue().without(make))
        )
        self._struck_cues = cache(lambda row: self._reader_without(row.photo.name).read(row.view))

    def model(self, folds: Folds) -> BrandModel:
        """Its calibration of taught names is left empty."""
        rows = [row for row in self.rows if row.fold in folds]
        unseen = {
            fold: self.correction(folds - {fold}).ordered(self.reader.makes) for fold in folds
        }
        branded = [row for row in rows if row.is_branded]
        is_machine = [row.photo.name != NO_MACHINE for row in rows]
        weights = _presence_weights(rows, np.array(is_machine))
        presence = [presence_terms(row.cues, unseen[row.fold]) for row in rows]
        screening = [row.cues.screening for row in rows]
        calibration = Calibration(
            self._make_weights(branded, unseen),
            regression.binary(presence, is_machine, weights, CALIBRATION_RIDGE),
            regression.binary(screening, is_machine, weights, CALIBRATION_RIDGE),
            taught={},
            threshold=1,
            threshold_unread=1,
        )
        models = {fold: BrandModel(correction, calibration) for fold, correction in unseen.items()}
        clean = [row for row in branded if row.is_clean]
        unread = [replace(r, cues=self.reader.read(replace(r.view, lettering=[]))) for r in clean]
        calibration = replace(
            calibration,
            threshold=self._threshold(clean, models),
            threshold_unread=self._threshold(unread, models),
        )
        return BrandModel(self.correction(folds), calibration)

    def _classes(self, rows: list[Row]) -> np.ndarray:
        makes = self.reader.makes
        return np.array([makes.index(row.photo.name) for row in rows])

    def _correction(self, folds: Folds) -> Correction:
        rows = [row for row in self.rows if row.fold in folds]
        branded = [row for row in rows if row.is_branded]
        classes = self._classes(branded)
        corrected = np.unique(classes).tolist()
        offsets = np.array([row.cues.prompts + row.cues.livery for row in branded])
        of_makes = regression.multinomial(
            np.array([row.cues.features for row in branded]),
            offsets - np.float32(RARITY_LOGITS) * self.reader.rarity,
            classes,
            _balanced(classes, _weights(branded, ALTERED_IN_CORRECTION)),
            corrected,
            MAKE_RIDGE,
        )
        categories = np.array([CATEGORIES.index(row.photo.kind) for row in rows])
        of_categories = regression.multinomial(
            np.array([row.cues.features for row in rows]),
            np.array([row.cues.categories for row in rows]),
            categories,
            _balanced(categories, _weights(rows, ALTERED_IN_CORRECTION)),
            list(range(len(CATEGORIES))),
            CATEGORY_RIDGE,
        )
        makes = [self.reader.makes[index] for index in corrected]
        sources = Counter(name for name, _ in {(r.photo.name, r.photo.source) for r in branded})
        return Correction(makes, [sources[make] for make in makes], of_makes, of_categories)

    def _make_weights(self, rows: list[Row], unseen: dict[int, Correction]) -> dict[str, float]:
        named = [make_terms(row.cues, unseen[row.fold], self.reader.rarity) for row in rows]
        terms = [np.column_stack(list(row.values())) for row in named]
        classes, weights = self._classes(rows), _weights(rows, ALTERED_IN_CALIBRATION)
        clean = np.flatnonzero([row.is_clean for row in rows])
        terms += [self._struck_terms(rows[index], unseen[rows[index].fold]) for index in clean]
        offsets = np.zeros((len(terms), len(terms[0])), np.float32)
        offsets[np.arange(len(rows), len(terms)), classes[clean]] = -np.inf
        found = regression.conditional(
            np.array(terms),
            offsets,
            np.concatenate([classes, np.full(len(clean), len(self.reader.makes))]),
            np.concatenate([weights, STRUCK_WEIGHT * weights[clean]]),
            CALIBRATION_RIDGE,
        )
        return dict(zip(named[0], found.tolist(), strict=True))

    def _struck_terms(self, row: Row, correction: Correction) -> np.ndarray:
        """As they are with its make struck from the list, and zeros in that make's place."""
        reader = self._reader_without(row.photo.name)
        terms = make_terms(self._struck_cues(row), correction.ordered(reader.makes), reader.rarity)
        place = self.reader.makes.index(row.photo.name)
        return np.insert(np.column_stack(list(terms.values())), place, 0, axis=0)

    def _threshold(self, rows: list[Row], models: dict[int, BrandModel]) -> float:
        """The lowest at which the names shown are right often enough."""
        rarity, no_prior = self.reader.rarity, np.zeros(len(self.reader.makes) + 1, np.float32)
        found = [posterior(row.cues, models[row.fold], rarity, no_prior) for row in rows]
        chances = np.array([one.presence * one.makes[:-1] for one in found])
        right, confidence = chances.argmax(axis=1) == self._classes(rows), chances.max(axis=1)
        wild = np.array([is_wild(row.photo) for row in rows])
        for threshold in THRESHOLDS:
            shown = confidence >= threshold
            if (
                right[shown].mean() >= WANTED_PRECISION
                and right[shown & wild].mean() >= WANTED_WILD_PRECISION
            ):
                break
        return float(threshold)


def _weights(rows: list[Row], of_altered: float) -> np.ndarray:
    """A source's many photos of one make are much alike, so each counts for less."""
    counts = Counter((row.photo.name, row.photo.source) for row in rows if row.is_clean)
    weights = np.array([counts[row.photo.name, row.photo.source] ** -0.5 for row in rows])
    return weights * np.where([row.is_clean for row in rows], 1, of_altered)


def _balanced(classes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Halfway to classes of equal weight."""
    return weights / np.sqrt(np.bincount(classes, weights)[classes])


def _presence_weights(rows: list[Row], is_machine: np.ndarray) -> np.ndarray:
    weights = _weights(rows, ALTERED_IN_CORRECTION)
    # What the finder is sure of is mostly an implement, and yards have more of those than photos.
    weights[~is_machine] *= (
        np.array([row.cues.screening["finder"] for row in rows])[~is_machine] ** 2
    )
    weights[~is_machine] *= FALSE_BOX_SHARE * weights[is_machine].sum() / weights[~is_machine].sum()
    return weights
