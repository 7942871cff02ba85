"""Fitting a brand model from nothing: its space, its brands and its calibration."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression
from sklearn.utils.extmath import randomized_svd

from livecam.images import Doubles, Floats
from livecam.machines import describing, naming
from livecam.machines.liveries import Liveries
from livecam.machines.model import (
    BrandModel,
    Calibration,
    Evidence,
    Space,
    presence_inputs,
)
from livecam.machines.naming import Namer
from livecam.machines.photos import MAIN_BRANDS, NO_MACHINE, UNLABELLED
from livecam.machines.regression import Regression, exemplars_of, features_of, held_out_evidence
from livecam.machines.specimens import CLEAN_VIEWS, Specimen

BRANDS = (*MAIN_BRANDS, "mahindra", "belarus", "swaraj", "rostselmash")
"""The rest have too few photos, and together teach what another brand looks like."""
TENTATIVE = ("rostselmash",)
"""Nearly all its photos share one source, and red combines of other makes pass for it."""
WANTED_PRECISION = 0.95
NUISANCE_RANK, SHRINKAGE = 384, 0.2
_BLOCK_WEIGHTS = {"shape": 1.5, "bands": 1.5, "colours": 1.5, "texture": 1.25}


def fit_model(specimens: Sequence[Specimen], network: str) -> BrandModel:
    space = _fit_space(specimens)
    exemplars = exemplars_of(specimens, space)
    brands = [brand for brand in BRANDS if brand in exemplars.names]
    regression = Regression(exemplars, brands)
    vectors = [space.embed(features_of(specimen)) for specimen in specimens]
    scores = regression.held_out_scores(vectors, exemplars.sources)
    calibration = Calibration(1.0, 0.0, _fit_presence(specimens, scores), [], {}, 1.0)
    model = BrandModel(
        space, exemplars, regression.weights, brands, calibration, network, [*TENTATIVE]
    )
    cases = _Cases(model, specimens, scores)
    for step in (_with_temperature, _with_correctness, _with_threshold):
        model = replace(model, calibration=step(Namer(model, Liveries()), cases))
    return model


class _Cases:
    """Every view of every branded photo, scored without its source."""

    def __init__(
        self, model: BrandModel, specimens: Sequence[Specimen], scores: list[Floats]
    ) -> None:
        namer, rows = Namer(model, Liveries()), []
        for specimen, own in zip(specimens, scores, strict=True):
            name = specimen.photo.name
            truth = model.brands.index(name) if name in model.brands else len(model.brands)
            if name not in (NO_MACHINE, UNLABELLED):
                clean, *altered = held_out_evidence(specimen, own, model)
                weighted = [(clean, 1.0), (_average(altered), 0.5)]
                for evidence, weight in weighted + [(one, 1 / len(altered)) for one in altered]:
                    rows.append((evidence, namer.agreements(evidence), truth, weight))
        self.evidence: list[Evidence] = [row[0] for row in rows]
        self.agreements, self.truth, self.weights = (
            np.array([r[i] for r in rows]) for i in (1, 2, 3)
        )
        self.clean = self.weights == 1


def _average(looks: Sequence[Evidence]) -> Evidence:
    """What a track would make of these."""
    mean = looks[0]
    for count, look in enumerate(looks[1:], 2):
        mean = mean.mixed(look, 1 / count)
    return replace(mean, averaged=1 - 1 / len(looks))


def _fit_space(specimens: Sequence[Specimen]) -> Space:
    machines = [features_of(s) for s in specimens if s.photo.name != NO_MACHINE]
    features = np.concatenate(machines)
    spreads = np.split(features.std(axis=0), np.cumsum(list(describing.BLOCKS.values()))[:-1])
    # Adding the block's usual spread keeps features that hardly vary from being blown up.
    scale = np.concatenate(
        [
            (spread + 0.5 * spread.mean()) / _BLOCK_WEIGHTS.get(block, 1.0)
            for block, spread in zip(describing.BLOCKS, spreads, strict=True)
        ]
    )
    moves = np.concatenate([views - views.mean(axis=0) for views in machines]) / scale
    _, lengths, directions = randomized_svd(moves, NUISANCE_RANK, n_iter=2, random_state=0)
    floor = SHRINKAGE / (1 - SHRINKAGE) * np.square(moves).mean()
    variances = lengths**2 / len(moves) + floor
    damping = 1 - np.sqrt(variances.min() / variances)
    return Space(features.mean(axis=0), scale, directions.T.copy(), damping.astype(np.float32))


def _fit_presence(specimens: Sequence[Specimen], scores: list[Floats]) -> list[float]:
    inputs, truth, weights = [], [], []
    for specimen, own in zip(specimens, scores, strict=True):
        for index, (row, view) in enumerate(zip(own, specimen.views, strict=True)):
            inputs.append(presence_inputs(row, view, specimen.finder_score))
            truth.append(specimen.photo.name != NO_MACHINE)
            weights.append(0.5 if index < CLEAN_VIEWS else 1 / (len(own) - CLEAN_VIEWS))
    fitted = LogisticRegression(C=3, max_iter=2000).fit(inputs, truth, weights)
    return [*fitted.coef_[0].tolist(), float(fitted.intercept_[0])]


def _with_temperature(namer: Namer, cases: _Cases) -> Calibration:
    scores = np.array([evidence.brands for evidence in cases.evidence], np.float64)
    paint = np.log(cases.agreements + naming.AGAINST_THE_PAINT)

    def surprise(values: Doubles) -> float:
        priors = paint + values[1] * np.eye(paint.shape[1])[-1]
        chances = naming.softmax(values[0] * scores + priors)
        return float(-cases.weights @ np.log(chances[np.arange(len(scores)), cases.truth]))

    temperature, other_bias = minimize(surprise, np.array([8.0, 0.0])).x.tolist()
    return replace(namer.model.calibration, temperature=temperature, other_bias=other_bias)


def _with_correctness(namer: Namer, cases: _Cases) -> Calibration:
    brands = namer.model.brands
    chances = [namer.chances(*case) for case in zip(cases.evidence, cases.agreements, strict=True)]
    best = np.array(chances)[:, :-1].argmax(axis=1)
    inputs = [naming.correctness_inputs(*c) for c in zip(cases.evidence, chances, strict=True)]
    # Small indicators make a brand's own bias costly, as it rests on few sources.
    table = np.column_stack([inputs, 0.4 * np.eye(len(brands))[best]])
    fitted = LogisticRegression(C=1, max_iter=2000).fit(table, best == cases.truth, cases.weights)
    shared, own = np.split(fitted.coef_[0], [-len(brands)])
    return replace(
        namer.model.calibration,
        correctness=[*shared.tolist(), float(fitted.intercept_[0])],
        brand_bias=dict(zip(brands, (0.4 * own).tolist(), strict=True)),
        threshold=0.0,
    )


def _with_threshold(namer: Namer, cases: _Cases) -> Calibration:
    """The lowest confidence at which the names shown are right often enough."""
    names = [*namer.model.brands, None]
    answers = sorted(
        (-verdict.candidates[0].confidence, verdict.brand == names[truth])
        for evidence, truth, clean in zip(cases.evidence, cases.truth, cases.clean, strict=True)
        if clean and (verdict := namer.verdict(evidence)).brand
    )
    precision = np.cumsum([right for _, right in answers]) / np.arange(1, len(answers) + 1)
    enough = np.flatnonzero(precision >= WANTED_PRECISION)
    threshold = max(0.5, -answers[enough[-1]][0]) if len(enough) else 1.0
    return replace(namer.model.calibration, threshold=threshold)
