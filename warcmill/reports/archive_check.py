"""Reads every archive file, in several processes when there is enough to pay for them."""

import multiprocessing
from collections import defaultdict
from collections.abc import Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import NamedTuple

import pyarrow as pa

from warcmill.archive.check import FileCheck, check_derived, check_file
from warcmill.archive.layout import split_key
from warcmill.crawldb.schemas import TEXT
from warcmill.storage import Store

PARALLEL_FROM_BYTES = 20_000_000
CAPTURES = pa.schema(
    {"file": TEXT, "offset": pa.int64(), "length": pa.int64(), "type": TEXT, "id": TEXT, "url": TEXT, "refers_to": TEXT}
)


class Checked(NamedTuple):
    """The result of checking one WARC file with its WAT and WET files."""

    problems: list[str]
    records: int
    captures: pa.Table  # only responses and revisits travel back, since only they are looked for across files


def check_archive(store: Store, sizes: Mapping[str, int]) -> Iterator[Checked]:
    """Check the files in `sizes`, and yield one result for each set of files that share a name."""
    sets = defaultdict(list)
    for key in sizes:
        sets[key.rsplit("/", 2)[0], split_key(key)[1]].append(key)
    check = partial(_check_set, store)
    if len(sets) < 2 or sum(sizes.values()) < PARALLEL_FROM_BYTES:
        yield from map(check, sets.values())
        return
    # Not forked, since pyarrow has threads running by now.
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        yield from pool.map(check, sets.values())


def _check_set(store: Store, keys: list[str]) -> Checked:
    checks = {split_key(key)[0]: _check(store, key) for key in keys}
    problems = [problem for check in checks.values() for problem in check.problems]
    for subset in "wat", "wet":
        problems += check_derived(checks[subset], checks.get("warc")) if subset in checks else []
    captures = [
        {"file": check.key, **record._asdict()}
        for check in checks.values()
        for record in check.records
        if record.type in ("response", "revisit")
    ]
    records = sum(len(check.records) for check in checks.values())
    return Checked(list(map(str, problems)), records, pa.Table.from_pylist(captures, CAPTURES))


def _check(store: Store, key: str) -> FileCheck:
    with store.open(key) as stream:
        return check_file(stream, key)
