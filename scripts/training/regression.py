"""Ridge-penalised logistic regressions with an offset, which scikit-learn does not offer."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax


def multinomial(
    features: np.ndarray,
    offsets: np.ndarray,
    classes: np.ndarray,
    weights: np.ndarray,
    corrected: list[int],
    ridge: float,
) -> np.ndarray:
    """Features x `corrected` classes. The last feature is the constant, and takes up the mean."""
    weights = (weights / weights.mean()).astype(np.float32)
    mean = np.average(features, axis=0, weights=weights)
    centred = features - mean
    # Searching in whitened coordinates takes a tenth of the steps.
    variances, axes = np.linalg.eigh(centred.T @ (centred * weights[:, None]))
    scales = (0.05 * variances.clip(0) + ridge) ** -0.5
    whitened, rows = centred @ (axes * scales), np.arange(len(features))

    def cost(flat: np.ndarray) -> tuple[float, np.ndarray]:
        matrix = flat.reshape(len(scales), -1).astype(np.float32)
        logits = offsets.copy()
        logits[:, corrected] += whitened @ matrix
        logs = log_softmax(logits, axis=1)
        errors = np.exp(logs)
        errors[rows, classes] -= 1
        pull = ridge * scales[:, None] ** 2 * matrix
        value = (pull * matrix).sum() / 2 - weights @ logs[rows, classes]
        slope = whitened.T @ (errors[:, corrected] * weights[:, None]) + pull
        return float(value), slope.ravel().astype(float)

    start = np.zeros(len(scales) * len(corrected))
    found = minimize(cost, start, jac=True, method="L-BFGS-B", options={"maxiter": 30}).x
    matrix = (axes * scales) @ found.reshape(len(scales), -1)
    matrix[-1] -= mean @ matrix
    return matrix.astype(np.float32)


def conditional(
    terms: np.ndarray, offsets: np.ndarray, classes: np.ndarray, weights: np.ndarray, ridge: float
) -> np.ndarray:
    """One weight for each term, shared by all classes. `terms` is rows x classes x terms."""
    rows, flat = np.arange(len(terms)), terms.reshape(-1, terms.shape[2])

    def logs_at(point: np.ndarray) -> np.ndarray:
        return log_softmax(offsets + terms @ point.astype(np.float32), axis=1)

    def cost(point: np.ndarray) -> tuple[float, np.ndarray]:
        logs = logs_at(point)
        errors = np.exp(logs)
        errors[rows, classes] -= 1
        slope = (errors * weights[:, None]).ravel().astype(np.float32) @ flat + ridge * point
        return ridge * point @ point / 2 - weights @ logs[rows, classes], slope

    def curvature(point: np.ndarray) -> np.ndarray:
        chances = np.exp(logs_at(point))
        spread = terms - np.einsum("rc,rct->rt", chances, terms)[:, None]
        spread *= np.sqrt(chances * weights[:, None])[..., None]
        spread = spread.reshape(flat.shape)
        return spread.T @ spread + ridge * np.eye(len(point))

    start = np.zeros(terms.shape[2])
    options = {"gtol": 0.02, "initial_trust_radius": 3}
    return minimize(cost, start, jac=True, hess=curvature, method="trust-exact", options=options).x


def binary(
    terms: list[dict[str, float]], truths: list[bool], weights: np.ndarray, ridge: float
) -> dict[str, float]:
    values = np.array([list(row.values()) for row in terms], np.float32)
    both = np.stack([np.zeros_like(values), values], axis=1)
    found = conditional(both, np.zeros(2, np.float32), np.array(truths, int), weights, ridge)
    return dict(zip(terms[0], found.tolist(), strict=True))
