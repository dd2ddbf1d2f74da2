"""The fresh links that wait for one host's turns."""

import heapq
from collections import deque
from itertools import count

from warcmill.crawldb import sharing
from warcmill.fetch.fetch_item import FetchItem
from warcmill.fetch.traps.site import SiteTraps
from warcmill.urls.patterns import pattern_of


class LinkQueue:
    """Hands links out in the order found. With `traps`, a pattern that has had its share waits for the others."""

    def __init__(self, traps: SiteTraps | None) -> None:
        self._traps = traps
        self._front: deque[FetchItem] = deque()
        self._queues: dict[str, deque[tuple[int, FetchItem]]] = {}  # by pattern, each item with its number
        self._heads: list[tuple[int, int, str]] = []  # a heap of each queue's level, first number and pattern
        self._numbers = count()
        self._size = 0

    def __len__(self) -> int:
        return self._size

    def append(self, item: FetchItem, most: int) -> None:
        """Adds an item, unless its pattern has `most` waiting."""
        pattern, number = (
            pattern_of(item.url) if self._traps and sharing.is_shared(item.kind) else "",
            next(self._numbers),
        )
        if pattern not in self._queues:
            self._queues[pattern] = deque()
            heapq.heappush(self._heads, (0, number, pattern))
        elif len(self._queues[pattern]) >= most:
            return
        self._queues[pattern].append((number, item))
        self._size += 1

    def appendleft(self, item: FetchItem) -> None:
        self._front.appendleft(item)
        self._size += 1

    def first(self) -> FetchItem:
        return self._front[0] if self._front else self._queues[self._next_pattern()][0][1]

    def popleft(self) -> FetchItem:
        self._size -= 1
        if self._front:
            return self._front.popleft()
        queue = self._queues[pattern := self._next_pattern()]
        item = queue.popleft()[1]
        if queue:
            heapq.heapreplace(self._heads, (self._heads[0][0], queue[0][0], pattern))
        else:
            heapq.heappop(self._heads)
            del self._queues[pattern]
        return item

    def _next_pattern(self) -> str:
        """A level is brought up to date only when its queue comes first, which is enough as it seldom falls."""
        while True:
            before, number, pattern = self._heads[0]
            traps = self._traps if len(self._heads) > 1 else None
            level = sharing.level(traps.requests(pattern) + 1, traps.weight(pattern)) if traps else before
            if level == before:
                return pattern
            heapq.heapreplace(self._heads, (level, number, pattern))
