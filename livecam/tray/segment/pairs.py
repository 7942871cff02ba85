"""Pale grains that lie side by side show no seam. Among grains of one kind, they are known by being
as long as one, and as wide as several."""

from dataclasses import replace

import numpy as np

from livecam.imaging.images import Doubles
from livecam.tray.segment.instances import Instances

_LEAST_GRAINS = 8
_LEAST_ELONGATION, _MOST_SPREAD = 1.7, 0.25
# In areas of the usual grain, and in its lengths.
_LEAST_AREA, _MOST_AREA, _MOST_LENGTH = 1.6, 4.5, 1.45
_MOST_COLOR_LEVELS = 25
_DIRECTIONS = np.exp(1j * np.linspace(0, np.pi, 12, endpoint=False))


def with_pairs_parted(found: Instances) -> Instances:
    if len(found) < _LEAST_GRAINS:
        return found
    rows, columns = np.nonzero(found.labels)
    owners = found.labels[rows, columns] - 1
    places = columns + 1j * rows

    def means(values: np.ndarray) -> Doubles:
        return np.asarray(np.bincount(owners, values, len(found)) / found.areas.clip(1))

    offsets = places - (means(columns) + 1j * means(rows))[owners]
    spread, squares = means(np.abs(offsets) ** 2) + 1 / 6, offsets**2
    swing = np.hypot(means(squares.real), means(squares.imag))
    lengths, widths = np.sqrt(spread + swing), np.sqrt(spread - swing)
    shares = found.areas / np.median(found.areas)
    are_grains = np.median(lengths / widths) > _LEAST_ELONGATION
    if not are_grains or np.median(np.abs(shares - 1)) > _MOST_SPREAD:
        return found
    colors = np.column_stack([means(found.maps.colors[rows, columns, at]) for at in range(3)])
    is_alike = np.abs(colors - np.median(colors, axis=0)).max(axis=1) < _MOST_COLOR_LEVELS
    is_short = lengths < _MOST_LENGTH * np.median(lengths)
    is_wide = widths > _LEAST_AREA**0.7 * np.median(widths)
    is_large = (shares > _LEAST_AREA) & (shares < _MOST_AREA)
    labels, middles, scores = found.labels.copy(), [*found.middles], [*found.scores]
    for index in np.flatnonzero(is_alike & is_short & is_wide & is_large):
        own = np.flatnonzero(owners == index)
        for strip in _strips(places[own], round(shares[index]))[1:]:
            cells = own[strip]
            labels[rows[cells], columns[cells]] = len(middles) + 1
            middles.append(np.array([columns[cells].mean(), rows[cells].mean()]))
            scores.append(found.scores[index])
    return replace(found, labels=labels, middles=np.array(middles), scores=np.array(scores))


def _strips(places: np.ndarray, count: int) -> list[np.ndarray]:
    """Of equal area, in the direction that makes them thinnest."""

    def cut(direction: complex) -> tuple[float, list[np.ndarray]]:
        across = (places / direction).real
        strips = np.array_split(np.argsort(across), count)
        return sum(across[strip].var() for strip in strips), strips

    return min(map(cut, _DIRECTIONS), key=lambda pair: pair[0])[1]
