"""Telling a column that numbers a table's rows from one that measures them. Tables are mostly
filled in class by class, so such a number would give the class away."""

import numpy as np

from livecam.images import Doubles

_LEAST_CHANGES, _COUNTING_SHARE = 5, 0.75
# Ties that chance should have made, before their absence counts: at least, and for each one found.
_LEAST_TIES, _TIE_MARGIN = 8, 10
# The median over the mean. For the gaps of a measure that the table is sorted by, it is under 0.7.
_EVEN_STEPS = 0.8


def is_running_number(column: Doubles) -> bool:
    steps = np.diff(column)
    changes = steps[steps != 0]
    if len(changes) < _LEAST_CHANGES:
        return False
    if (column % 1 == 0).all() and (_counts(changes) or _never_ties(column)):
        return True
    return bool((steps > 0).all() and np.median(steps) > _EVEN_STEPS * steps.mean())


def _counts(changes: Doubles) -> bool:
    """In equal steps, though it may start again for each class."""
    return bool(np.unique(changes, return_counts=True)[1].max() >= _COUNTING_SHARE * len(changes))


def _never_ties(column: Doubles) -> bool:
    """In any order. Whole measures that lie so close together would often be equal by chance."""
    distinct = np.unique(column)
    gaps = np.diff(distinct)
    expected = len(column) * gaps.min() / np.median(gaps) / 3
    is_dense = np.median(gaps) <= 4 * gaps.min()
    return bool(is_dense and expected > _LEAST_TIES + _TIE_MARGIN * (len(column) - len(distinct)))
