"""Documents in scratch files, where they wait while their texts are compared with others."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import mmh3
import pyarrow as pa

from warcmill.jobs.output import Row, in_batches
from warcmill.parse.signatures.text import sign
from warcmill.storage import Store

SIGNATURES = pa.schema(
    {
        "url": pa.string(),
        "part": pa.int32(),
        "number": pa.int32(),
        "content_hash": pa.string(),
        "content": pa.binary(),
        "minhash": pa.binary(),
    }
)
_WORDS = pa.list_(pa.string())
_SECTIONS = pa.field("sections", pa.list_(pa.struct({"headings": _WORDS, "anchor": pa.string(), "blocks": _WORDS})))


@dataclass(frozen=True)
class StagedPart:
    """One task's documents, numbered from 0 and stored until it is known which are to be left out."""

    store: Store
    folder: str
    part: int
    schema: pa.Schema  # of the export

    def storing(self, documents: Iterable[Row]) -> Iterator[Row]:
        """Passes the documents on. They are stored once all have been taken."""
        options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
        schema = self.schema.append(_SECTIONS)
        with self.store.writer(self._key) as sink, pa.ipc.new_stream(sink, schema, options=options) as out:
            for batch in in_batches(documents):
                out.write_table(pa.Table.from_pylist(batch, schema))
                yield from batch

    def documents(self) -> Iterator[Row]:
        with self.store.open(self._key) as stream:
            for batch in pa.ipc.open_stream(stream, options=pa.ipc.IpcReadOptions(use_threads=False)):
                yield from batch.to_pylist()

    @property
    def _key(self) -> str:
        return f"{self.folder}/documents-{self.part:05d}.arrow"


def signatures(part: int, documents: Iterable[Row], *, minhash: bool) -> pa.Table:
    """What a part's documents are compared by. Duplicates are found in plain text, whatever form is exported."""
    rows = []
    for number, document in enumerate(documents):
        text = document["plain_text"]
        signature = sign(text) if minhash else None
        rows.append(
            {
                "url": document["url"],
                "part": part,
                "number": number,
                "content_hash": document["content_hash"],
                "content": mmh3.hash_bytes(text.encode()),
                "minhash": signature and signature.minhash,
            }
        )
    return pa.Table.from_pylist(rows, SIGNATURES)
