"""What running fetch tasks have checkpointed, and no receipt names yet."""

from collections.abc import Iterator
from contextlib import suppress

import pyarrow as pa

from warcmill.crawldb.manifest import Manifest
from warcmill.crawldb.schemas import TableSpec
from warcmill.crawldb.segments import Segment
from warcmill.fetch.output.checkpoints import Checkpoints
from warcmill.storage import NotFound, Store


def staged_parts(store: Store, head: Manifest, spec: TableSpec) -> Iterator[pa.Table]:
    for name in head.pending:
        for listed in Segment.load(store, name).lists:
            with suppress(NotFound):  # the task has just finished, and its receipt names the same rows
                checkpoints = Checkpoints(store, name, listed.partition)
                yield from map(checkpoints.read, checkpoints.files(spec.name))
