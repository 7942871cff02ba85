"""k-means on samples without labels, and what sets each group apart."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from livecam.errors import SourceError
from livecam.imaging.images import Doubles
from livecam.tray.learn import learners
from livecam.tray.learn.learners import Targets
from livecam.tray.learn.samples import Samples
from livecam.tray.measure import descriptors
from livecam.tray.model import Classifier

_SILHOUETTE_SAMPLES = 3000
# With no labels to tell what matters, slight differences must count for less than in `train`.
_NOISE_FLOOR_FACTOR = 6


@dataclass(frozen=True, eq=False)
class GroupSummary:
    members: Targets
    """The samples' numbers, the most typical first."""
    classes: list[tuple[str, int]]


@dataclass(frozen=True, eq=False)
class Grouping:
    samples: Samples
    groups: Targets
    """Each sample's, from 0 for the largest."""
    standard: Doubles
    """The features that were clustered."""
    silhouettes: dict[int, float]
    rand_index: float | None
    """Adjusted, against the classes, where the input has any."""

    @property
    def sizes(self) -> list[int]:
        return [int(size) for size in np.bincount(self.groups)]

    def principal_components(self) -> tuple[Doubles, list[float]]:
        """Each sample in three dimensions, and the share of the variance in each."""
        from sklearn.decomposition import PCA

        pca = PCA(min(3, *self.standard.shape), random_state=0)
        points = np.pad(pca.fit_transform(self.standard), ((0, 0), (0, 3 - pca.n_components_)))
        return points, [*pca.explained_variance_ratio_, 0, 0][:3]

    def summary(self, number: int) -> GroupSummary:
        samples = self.samples
        members = np.flatnonzero(self.groups == number)
        middle = self.standard[members].mean(axis=0)
        distances = np.square(self.standard[members] - middle).sum(axis=1)
        return GroupSummary(
            members[distances.argsort()],
            Counter(samples.labels[i] for i in members).most_common(4) if samples.labels else [],
        )


def grouped(samples: Samples, counts: Iterable[int]) -> Grouping:
    from sklearn.cluster import KMeans
    from sklearn.metrics import adjusted_rand_score, pairwise_distances, silhouette_score

    standard = _standardised(samples, samples.names)[0]
    distinct = len(np.unique(standard, axis=0))
    wanted = list(counts)
    if distinct <= wanted[0]:
        raise SourceError(f"{wanted[0]} groups need more than {distinct} different objects")
    some = np.random.default_rng(0).permutation(len(standard))[:_SILHOUETTE_SAMPLES]
    distances = pairwise_distances(standard[some])
    found = {}
    silhouettes = {}
    for count in (count for count in wanted if count < distinct):
        found[count] = KMeans(count, n_init=10, random_state=0).fit_predict(standard)
        labels = found[count][some]
        several = len(set(labels)) > 1
        silhouettes[count] = 0.0
        if several:
            silhouettes[count] = float(silhouette_score(distances, labels, metric="precomputed"))
    best = found[max(silhouettes, key=silhouettes.__getitem__)]
    by_size = np.argsort(np.argsort(-np.bincount(best), kind="stable"))[best]
    classes = samples.labels if len(set(samples.labels or ())) > 1 else None
    index = float(adjusted_rand_score(classes, by_size)) if classes else None
    return Grouping(samples, by_size, standard, silhouettes, index)


def _standardised(samples: Samples, names: list[str]) -> tuple[Doubles, dict[str, Any]]:
    features = descriptors.as_features(names, samples.columns(names))
    arrays = learners.standardising(
        names, features, _NOISE_FLOOR_FACTOR if samples.specimens else 0
    )
    return (features - arrays["mean"]) / arrays["scale"], arrays


def centroid_classifier(result: Grouping, names: list[str]) -> Classifier:
    standard, arrays = _standardised(result.samples, names)
    numbers = range(len(result.sizes))
    arrays["centroids"] = np.array([standard[result.groups == n].mean(axis=0) for n in numbers])
    arrays |= {"projection": np.eye(len(names)), **learners.exemplars_of(standard, result.groups)}
    return Classifier("centroids", names, [f"group {n + 1}" for n in numbers], arrays)
