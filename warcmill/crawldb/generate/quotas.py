"""Shares a round's limit among the host ranges, from counts alone, so that no task needs another's URLs."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

# A range's due URLs by grade and by group. A group is the names of the quotas that hold for a URL, between spaces.
Histogram = dict[tuple[int, str], int]


def grades(priorities: np.ndarray) -> np.ndarray:
    """Priorities rounded to one part in 250, as integers in the same order: a float's leading bits."""
    return np.maximum(priorities, 0).astype(np.float32).view(np.int32) >> 15


def divide_limit(histograms: Sequence[Histogram], limit: int, quotas: Mapping[str, int]) -> list[Counter[str]]:
    """How many URLs of each group each range gives, so that together they give the best that the limits allow."""
    holders = defaultdict(list)
    for number, histogram in enumerate(histograms):
        for cell, count in histogram.items():
            holders[cell].append((number, count))
    shares: list[Counter[str]] = [Counter() for _ in histograms]
    left = {"": limit, **quotas}
    for grade, group in sorted(holders, reverse=True):
        numbers, counts = zip(*holders[grade, group], strict=True)
        limits = ["", *group.split()]
        taken = min(sum(counts), *(left[name] for name in limits))
        for name in limits:
            left[name] -= taken
        for number, share in zip(numbers, apportion(taken, counts), strict=True):
            shares[number][group] += share
    return [+share for share in shares]


def apportion(total: int, weights: Sequence[int]) -> list[int]:
    """Whole shares in proportion to `weights` that add up to `total`."""
    whole, running, given, shares = sum(weights), 0, 0, []
    for weight in weights:
        running += weight
        shares.append(total * running // (whole or 1) - given)
        given += shares[-1]
    return shares
