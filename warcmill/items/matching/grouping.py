"""Groups from verdicts on pairs, with no step that compares all pairs, and no chain from one model to another."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from enum import Enum, auto
from functools import lru_cache
from typing import TypeVar


class Verdict(Enum):
    """Whether two entries are the same thing."""

    SAME = auto()
    UNSURE = auto()
    DIFFERENT = auto()


_Entry = TypeVar("_Entry", bound=Hashable)
_Pair = tuple[int, int]
_Judge = Callable[[int, int], Verdict]

_MAX_CANDIDATES = 40  # for each entry
_MAX_WITNESSES = 6  # of each group, when two are to be joined
_REMEMBERED = 50_000


def group(
    entries: Iterable[_Entry], keys: Callable[[_Entry], list[str]], judge: Callable[[_Entry, _Entry], Verdict]
) -> list[int]:
    """Each entry's group, numbered in order of appearance. An entry that fits two different groups joins neither."""
    given = list(entries)
    # Sorted, so that neighbours in a large block are alike, and the order of the input matters little.
    keys_of = {entry: keys(entry) for entry in dict.fromkeys(given)}
    distinct = sorted(keys_of, key=keys_of.__getitem__)

    @lru_cache(_REMEMBERED)
    def verdict(a: int, b: int) -> Verdict:
        return judge(distinct[a], distinct[b])

    pairs = [pair for pair in _candidates(list(map(keys_of.__getitem__, distinct))) if verdict(*pair) is Verdict.SAME]
    groups = _join(len(distinct), pairs, verdict)
    if vague := set(_vague(groups, pairs, verdict)):
        groups = _join(len(distinct), [pair for pair in pairs if vague.isdisjoint(pair)], verdict)
    # Two entries that say next to nothing are not the same, even if they are equal.
    leaders = {
        entry: members[0]
        for index, (entry, members) in enumerate(zip(distinct, groups, strict=True))
        if len(members) > 1 or verdict(index, index) is Verdict.SAME
    }
    numbers: dict[int, int] = {}
    return [numbers.setdefault(leaders.get(entry, -1 - index), len(numbers)) for index, entry in enumerate(given)]


def _candidates(keys: list[list[str]]) -> list[_Pair]:
    """Each entry meets a bounded number of others, from its smallest blocks first."""
    blocks: dict[str, list[int]] = defaultdict(list)
    for index, own in enumerate(keys):
        for key in own:
            blocks[key].append(index)
    pairs: set[_Pair] = set()
    for index, own in enumerate(keys):
        met: set[int] = set()
        for block in sorted(map(blocks.__getitem__, own), key=len):
            if (room := _MAX_CANDIDATES - len(met)) <= 0 or (len(block) > _MAX_CANDIDATES and len(met) > room):
                break
            start = max(0, min(bisect_left(block, index) - room // 2, len(block) - room))
            met.update(block if len(block) <= _MAX_CANDIDATES else block[start : start + room])
        pairs.update((min(index, other), max(index, other)) for other in met if other != index)
    return sorted(pairs)


def _join(count: int, pairs: list[_Pair], verdict: _Judge) -> list[list[int]]:
    """The members of each entry's group."""
    groups = [[index] for index in range(count)]
    for a, b in pairs:
        large, small = sorted((groups[a], groups[b]), key=len, reverse=True)
        if large is not small and not _clash(large, small, verdict):
            large += small
            for index in small:
                groups[index] = large
    return groups


def _vague(groups: list[list[int]], pairs: list[_Pair], verdict: _Judge) -> Iterator[int]:
    for a, b in pairs:
        if groups[a] is not groups[b]:
            yield from (one for one, other in ((a, b), (b, a)) if not _clash([one], groups[other], verdict))


def _clash(ones: list[int], others: list[int], verdict: _Judge) -> bool:
    witnesses = (sorted((a, b)) for a in _spread(ones) for b in _spread(others))
    return any(verdict(a, b) is Verdict.DIFFERENT for a, b in witnesses)


def _spread(members: list[int]) -> list[int]:
    return members[:: len(members) // (2 * _MAX_WITNESSES) + 1]
