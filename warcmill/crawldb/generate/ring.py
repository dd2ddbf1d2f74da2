"""Assigns IP addresses to partitions, by consistent hashing with virtual nodes and bounded loads.

The ring is grown one partition at a time and rebalanced after each. So the answer for n + 1 is that for n and one more
step. Placing all addresses afresh would let one that no longer fits push out others in a chain.
"""

import heapq
from collections.abc import Mapping, Sequence

import mmh3
import numpy as np
from numpy.typing import NDArray

_VIRTUAL_NODES = 512
# Both times the mean load. The fullest partition sets a round's length, so the ring aims lower than we promise:
# up to ten equal addresses a partition then split evenly.
_AIM = 1.09
_PROMISE = 1.15

Numbers = NDArray[np.int64]


def assign_partitions(loads: Mapping[str, int], partitions: int) -> dict[str, int]:
    """A partition from 0 to `partitions` - 1 for each IP address, whatever the order of `loads`.

    The fullest partition holds at most 1.15 times the mean or, where large addresses stand in the way, no more than
    under greedy packing. One more partition moves about 1 / (partitions + 1) of the addresses.
    """
    if partitions < 1:
        raise ValueError(f"there must be at least one partition, not {partitions}")
    if min(loads.values(), default=0) < 0:
        raise ValueError("a load cannot be negative")
    addresses = sorted(loads)
    hashes = np.fromiter((mmh3.hash64(address)[0] for address in addresses), np.int64, len(addresses))
    order = np.argsort(hashes, kind="stable")
    addresses = [addresses[index] for index in order.tolist()]
    weights = [loads[address] for address in addresses]

    ring = _Ring(hashes[order], np.array(weights, np.int64), partitions)
    for _ in range(1, partitions):
        ring.grow()
    places, fullest = ring.places.tolist(), ring.filled.max()
    if weights and fullest > max(_PROMISE * sum(weights) / partitions, max(weights)):
        greedy_places, greedy_fullest = _pack_greedily(weights, partitions)
        if greedy_fullest < fullest:
            places = greedy_places
    return dict(zip(addresses, places, strict=True))


class _Ring:
    """The ring as it grows. An IP address is known by its index in `hashes`, which are sorted."""

    def __init__(self, hashes: Numbers, weights: Numbers, partitions: int) -> None:
        self.places = np.zeros(len(hashes), np.int64)
        self.filled = np.array([weights.sum()], np.int64)
        self._hashes, self._weights = hashes, weights
        self._nodes = _nodes_of(0)
        self._members = [np.arange(len(hashes))]  # with those that have left since

    def grow(self) -> None:
        new = len(self.filled)
        self.filled = np.append(self.filled, 0)
        self._members.append(np.empty(0, np.int64))
        mean = self.filled.mean()
        claimed = self._claim_arcs(_nodes_of(new))
        claimed = claimed[np.argsort(self._weights[claimed], kind="stable")]
        self._move(claimed[np.cumsum(self._weights[claimed]) <= _AIM * mean], new)
        # Every change lowers the sum of the loads' squares, so this ends.
        while sum(self._relieve(place, mean) for place in np.flatnonzero(self.filled > _AIM * mean).tolist()):
            pass

    def _claim_arcs(self, nodes: Numbers) -> Numbers:
        """Adds the nodes, and returns the addresses whose next node clockwise is now one of them."""
        at = np.searchsorted(self._nodes, nodes)
        self._nodes = np.insert(self._nodes, at, nodes)
        before = self._nodes[at + np.arange(len(nodes)) - 1]
        starts, ends = (np.searchsorted(self._hashes, edge, "right") for edge in (before, nodes))
        sizes = ends - starts + len(self._hashes) * (before > nodes)
        indexes = np.repeat(starts - np.cumsum(sizes) + sizes, sizes) + np.arange(sizes.sum())
        return indexes % max(1, len(self._hashes))  # One arc may pass the ring's end.

    def _relieve(self, place: int, mean: float) -> bool:
        """Moves one address to the emptiest partition: the heaviest that fits, so that few have to follow."""
        own = self._members_of(place)
        own = own[self._weights[own] > 0]
        if len(own) < 2:
            return False
        weights, emptiest = self._weights[own], int(self.filled.argmin())
        fits = weights <= _AIM * mean - self.filled[emptiest]
        chosen = np.argmax(weights * fits) if fits.any() else weights.argmin()
        if self.filled[emptiest] + weights[chosen] < self.filled[place]:
            self._move(own[[chosen]], emptiest)
            return True
        return self.filled[place] > _PROMISE * mean and self._swap(place, own)

    def _swap(self, place: int, own: Numbers) -> bool:
        """Trades one of its addresses for the lighter one that evens two partitions out most."""
        shifts = self._weights[own, None] - self._weights
        gains = np.minimum(shifts, self.filled[place] - self.filled[self.places] - shifts)
        mine, theirs = divmod(int(gains.argmax()), len(self._weights))
        if gains[mine, theirs] <= 0:
            return False
        self._move(own[[mine]], self.places[theirs])
        self._move(np.array([theirs]), place)
        return True

    def _members_of(self, place: int) -> Numbers:
        listed = self._members[place]
        self._members[place] = listed[self.places[listed] == place]
        return self._members[place]

    def _move(self, addresses: Numbers, place: int) -> None:
        weights = self._weights[addresses]
        self._members[place] = np.concatenate([self._members_of(place), addresses])
        np.subtract.at(self.filled, self.places[addresses], weights)
        self.filled[place] += weights.sum()
        self.places[addresses] = place


def _nodes_of(place: int) -> Numbers:
    numbers = range(place * _VIRTUAL_NODES, (place + 1) * _VIRTUAL_NODES)
    return np.sort(np.array([mmh3.hash64(b"node %d" % number)[0] for number in numbers], np.int64))


def _pack_greedily(weights: Sequence[int], partitions: int) -> tuple[list[int], int]:
    emptiest_first = [(0, place) for place in range(partitions)]
    places = [0] * len(weights)
    for address in sorted(range(len(weights)), key=weights.__getitem__, reverse=True):
        filled, places[address] = emptiest_first[0]
        heapq.heapreplace(emptiest_first, (filled + weights[address], places[address]))
    return places, max(emptiest_first)[0]
