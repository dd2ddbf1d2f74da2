"""An export's documents, put aside until it is known which of them repeat another's text."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

import mmh3
import pyarrow as pa

from warcmill.crawldb.parquet import pack, unpack
from warcmill.jobs.export.columns import SCHEMA
from warcmill.jobs.output import Row, in_batches
from warcmill.parse.signatures.text import sign
from warcmill.storage import Store

_SIGNATURES = pa.schema(
    {"url": pa.string(), "part": pa.int32(), "number": pa.int32(), "content": pa.binary(), "minhash": pa.binary()}
)


@dataclass(frozen=True)
class Draft:
    """One task's documents. They are numbered from 0."""

    store: Store
    folder: str
    part: int

    def write(self, documents: Iterable[Row]) -> int:
        """Returns how many there were."""
        signatures: list[Row] = []
        options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
        with self.store.writer(self._key("documents")) as sink, pa.ipc.new_stream(sink, SCHEMA, options=options) as out:
            for batch in in_batches(documents):
                out.write_table(pa.Table.from_pylist(batch, SCHEMA))
                signatures += [self._signature(number, row) for number, row in enumerate(batch, len(signatures))]
        self.store.write(self._key("signatures"), pack(pa.Table.from_pylist(signatures, _SIGNATURES)))
        return len(signatures)

    def signatures(self) -> pa.Table:
        return unpack(self.store.read(self._key("signatures")))

    def documents(self, without: Collection[int]) -> Iterator[Row]:
        with self.store.open(self._key("documents")) as stream:
            batches = pa.ipc.open_stream(stream, options=pa.ipc.IpcReadOptions(use_threads=False))
            rows = (row for batch in batches for row in batch.to_pylist())
            yield from (row for number, row in enumerate(rows) if number not in without)

    def _signature(self, number: int, document: Row) -> Row:
        signature = sign(document["text"])
        return {
            "url": document["url"],
            "part": self.part,
            "number": number,
            "content": mmh3.hash_bytes(document["text"].encode()),
            "minhash": signature and signature.minhash,
        }

    def _key(self, name: str) -> str:
        return f"{self.folder}/{name}-{self.part:05d}.arrow"
