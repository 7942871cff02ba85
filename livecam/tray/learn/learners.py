"""Fitting classifiers with scikit-learn, and taking out their arrays."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from livecam.files.models import Arrays
from livecam.imaging.images import Doubles
from livecam.runtime.threads import SharedSetting
from livecam.tray.measure import descriptors
from livecam.tray.model import Classifier, squared_distances

Targets = NDArray[np.int64]
_BLAS_TURN = threading.RLock()

SVM = "svm"
NETWORK = "network"
PLAIN_NETWORK = "network without whitening"
HIDDEN_LAYERS = 128, 128, 128
# A spread below these is noise, and is not blown up to count like the others.
_LEAST_SPREAD = {
    descriptors.SIZE: 0.03,
    descriptors.SHAPE: 0.004,
    descriptors.COLOR: 1.5,
    descriptors.PROFILE: 0.1,
}
# Whitening leaves directions with less of the standardised variance than this small.
_WHITENING_FLOOR, _SAMPLES_PER_FEATURE = 1e-4, 10
SVM_C = 5.0
SVM_GAMMA = 0.5
NETWORK_ALPHA = 0.02
_NETWORK_STEPS = 1500
_BATCH_SAMPLES = 200
_MOST_FOR_SVM, _MOST_EXEMPLARS = 20_000, 300
# An object is unknown beyond this many times the gap that 99% of a class have to their nearest.
REACH_FACTOR = 1.5


def standardising(names: list[str], features: Doubles, floor: float = 1.0) -> Arrays:
    least = [_LEAST_SPREAD.get(descriptors.FAMILY_OF.get(name, ""), 0) for name in names]
    scale = np.maximum(features.std(axis=0), floor * np.array(least))
    return {"mean": features.mean(axis=0), "scale": np.where(scale > 0, scale, 1)}


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Callers take turns, since only the thread that has set a limit can lift it."""
    with _BLAS_TURN, threadpool_limits(1, "blas"):
        yield


def fit(
    learner: str, names: list[str], values: Doubles, targets: Targets, classes: list[str]
) -> Classifier:
    features = descriptors.as_features(names, values)
    arrays = standardising(names, features)
    standard = (features - arrays["mean"]) / arrays["scale"]
    projection = _whitening(standard, learner)
    inputs = standard @ projection
    own = _svm(inputs, targets, len(classes)) if learner == SVM else _network(inputs, targets)
    arrays |= {"projection": projection, **own, **exemplars_of(standard, targets)}
    return Classifier(SVM if learner == SVM else NETWORK, names, classes, arrays)


def _whitening(standard: Doubles, learner: str) -> Doubles:
    """PCA whitening. With few samples the small components are mostly chance, and stay smaller."""
    count, width = standard.shape
    if learner == PLAIN_NETWORK:
        return np.eye(width)
    variances, axes = np.linalg.eigh(standard.T @ standard / count)
    floor = max(_WHITENING_FLOOR, (_SAMPLES_PER_FEATURE * width / count) ** 2)
    projection = axes / np.sqrt(variances.clip(0) + floor)
    return np.asarray(projection / max(float((standard @ projection).std()), 1e-9))


def _svm(inputs: Doubles, targets: Targets, classes: int) -> Arrays:
    from sklearn.svm import SVC

    some = np.random.default_rng(0).permutation(len(inputs))[:_MOST_FOR_SVM]
    gamma = SVM_GAMMA / inputs.shape[1]
    svm: Any = SVC(C=SVM_C, gamma=gamma, random_state=0).fit(inputs[some], targets[some])
    owners = np.repeat(np.arange(classes), svm.n_support_)
    # LIBSVM's layout: a support vector of class i has a row for each other class.
    duals = [
        np.where(owners == i, svm.dual_coef_[j - 1], 0)
        + np.where(owners == j, svm.dual_coef_[i], 0)
        for i, j in combinations(range(classes), 2)
    ]
    sign = -1 if classes == 2 else 1  # scikit-learn turns that case round.
    return {
        "supports": svm.support_vectors_,
        "duals": sign * np.array(duals).T,
        "offsets": sign * svm.intercept_,
        "gamma": np.array([gamma]),
    }


@SharedSetting
def expected_warnings() -> "warnings.catch_warnings[None]":
    """Each single pass of the network is said not to have converged."""
    from sklearn.exceptions import ConvergenceWarning

    return warnings.catch_warnings(action="ignore", category=ConvergenceWarning)


def _network(inputs: Doubles, targets: Targets) -> Arrays:
    """A fixed number of steps at a falling rate needs no samples set aside to stop it."""
    from sklearn.neural_network import MLPClassifier

    batch = min(_BATCH_SAMPLES, len(inputs))
    random = np.random.default_rng(0)
    network: Any = MLPClassifier(
        HIDDEN_LAYERS,
        alpha=NETWORK_ALPHA,
        batch_size=batch,
        max_iter=1,
        warm_start=True,
        random_state=0,
    )
    steps = min(_NETWORK_STEPS, 100 + len(inputs))
    single = inputs.astype(np.float32)
    classes = np.unique(targets)
    for rate in (2e-3, 2e-3, 1e-3, 3e-4, 1e-4):
        drawn = np.resize(random.permutation(len(inputs)), max(len(inputs), batch * steps // 5))
        network.set_params(learning_rate_init=rate)
        with expected_warnings:
            network.fit(single[drawn], targets[drawn])
    weights = network.coefs_
    biases = network.intercepts_
    if len(classes) == 2:  # One output, for the second class.
        weights[-1] = np.pad(weights[-1], ((0, 0), (1, 0)))
        biases[-1] = np.pad(biases[-1], (1, 0))
    return {f"weights{i}": w for i, w in enumerate(weights)} | {
        f"biases{i}": b for i, b in enumerate(biases)
    }


def exemplars_of(standard: Doubles, targets: Targets) -> Arrays:
    """Some of each class, and how far from them its other members lie."""
    exemplars, reaches = [], []
    for target in np.unique(targets):
        members = np.random.default_rng(0).permutation(standard[targets == target])[
            : 10 * _MOST_EXEMPLARS
        ]
        kept = members[:_MOST_EXEMPLARS]
        distances = squared_distances(members, kept)
        np.fill_diagonal(distances, np.inf if len(members) > 1 else 0)
        gap = np.quantile(np.sqrt(distances.min(axis=1)), 0.99)
        exemplars.append(kept)
        reaches += [max(REACH_FACTOR * gap, 0.5 * standard.shape[1] ** 0.5)] * len(kept)
    return {"exemplars": np.concatenate(exemplars), "reach": np.array(reaches)}
