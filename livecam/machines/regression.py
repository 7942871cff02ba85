"""The regression behind a brand model, and the scores it gives with a source left out."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from livecam.images import Floats
from livecam.machines.liveries import KINDS
from livecam.machines.model import BrandModel, Evidence, Exemplars, Space, evidence_from, similarity
from livecam.machines.photos import NO_MACHINE, UNLABELLED
from livecam.machines.specimens import Specimen

RIDGE = 0.3


def features_of(specimen: Specimen) -> Floats:
    return np.array([view.features for view in specimen.views])


def exemplars_of(specimens: Sequence[Specimen], space: Space, first_source: int = 0) -> Exemplars:
    vectors = space.embed(np.array([features_of(specimen).mean(axis=0) for specimen in specimens]))
    codes = np.rint(127 * vectors / np.abs(vectors).max(axis=1, keepdims=True)).astype(np.int8)
    photos = [specimen.photo for specimen in specimens]
    sources = first_source + np.unique([photo.source for photo in photos], return_inverse=True)[1]
    return Exemplars(codes, [p.name for p in photos], [p.kind for p in photos], sources.tolist())


def held_out_evidence(specimen: Specimen, scores: Floats, model: BrandModel) -> list[Evidence]:
    """First what a picture would give, which is its two clean views together; then the others."""
    first, mirrored, *altered = (
        evidence_from(row, view, specimen.finder_score, model.calibration)
        for row, view in zip(scores, specimen.views, strict=True)
    )
    return [first.mixed(mirrored, 0.5), *altered]


class Regression:
    """Three regressions over the same exemplars: the brand, the kind, and machine or not."""

    def __init__(self, exemplars: Exemplars, brands: Sequence[str]) -> None:
        self._exemplars = exemplars
        names = exemplars.names
        brand = [brands.index(name) if name in brands else len(brands) for name in names]
        kind = [KINDS.index(kind) if kind in KINDS else -1 for kind in exemplars.kinds]
        machine = np.array(names) != NO_MACHINE
        near = similarity(exemplars.vectors, exemplars.vectors).astype(np.float64)
        self._parts = [
            self._solve(
                near,
                np.where(machine & (np.array(names) != UNLABELLED), brand, -1),
                len(brands) + 1,
                1.0,
            ),
            self._solve(near, np.where(machine, kind, -1), len(KINDS), 0.5),
            self._solve(near, machine.astype(int), 2, 1.0),
        ]
        self.weights = self.without(source=-1)

    def without(self, source: int) -> Floats:
        """The weights as if a source had not been there, in closed form."""
        sources, columns = np.array(self._exemplars.sources), []
        for rows, inverse, weights in self._parts:
            gone = np.flatnonzero(sources[rows] == source)
            correction = np.linalg.solve(inverse[np.ix_(gone, gone)], weights[gone])
            full = np.zeros((len(sources), weights.shape[1]))
            full[rows] = weights - inverse[:, gone] @ correction
            columns.append(full)
        brand, kind, presence = columns
        return np.column_stack([brand, kind, presence[:, 1] - presence[:, 0]]).astype(np.float32)

    def held_out_scores(self, vectors: Sequence[Floats], sources: Sequence[int]) -> list[Floats]:
        weights = {source: self.without(source) for source in set(sources)}
        return [
            similarity(rows, self._exemplars.vectors) @ weights[source]
            for rows, source in zip(vectors, sources, strict=True)
        ]

    def _solve(
        self, near: NDArray[np.float64], classes: NDArray[np.int64], count: int, balance: float
    ) -> tuple[NDArray[np.intp], NDArray[np.float64], NDArray[np.float64]]:
        """Exemplars of class -1 take no part. `balance` 1 gives every class the same weight."""
        rows = np.flatnonzero(classes >= 0)
        # Many photos from one source say little more than a few.
        groups = [(self._exemplars.names[row], self._exemplars.sources[row]) for row in rows]
        sizes = Counter(groups)
        importance = np.array([sizes[group] ** -0.5 for group in groups])
        importance /= np.bincount(classes[rows], importance)[classes[rows]] ** balance
        ridge = RIDGE * importance.mean() / importance
        inverse = np.linalg.inv(near[np.ix_(rows, rows)] + np.diag(ridge))
        return rows, inverse, inverse @ np.eye(count)[classes[rows]]
