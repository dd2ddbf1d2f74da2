"""Many small requests to a store at once, since each spends nearly all its time waiting."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from warcmill.storage.store import Store

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_REQUESTS = 32


def concurrently(store: Store, request: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """The result of `request` for each item, in their order. The first error is raised, and the rest is not started.

    In a folder the calls are made one by one, as threads would only cost CPU.
    """
    items = list(items)
    if len(items) < 2 or store.local_path(""):
        return list(map(request, items))
    with ThreadPoolExecutor(MAX_REQUESTS, "storage") as pool:
        return list(pool.map(request, items))
