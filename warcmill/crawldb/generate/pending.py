"""The hosts and IP addresses of the segments that are not applied yet, which generate must leave alone."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa

from warcmill.crawldb.buckets import Bucket, Key, slices_by_range
from warcmill.crawldb.parquet import pack, read_table, unpack, write_table
from warcmill.crawldb.schemas import HOSTS
from warcmill.storage import Store


@dataclass(frozen=True)
class PendingHosts:
    """Regroups the fetch lists' hosts by key, so that a host range reads one file and not every list's."""

    store: Store
    folder: str
    firsts: Sequence[Key]  # where each group begins

    def split(self, files: Sequence[str]) -> Iterator[tuple[int, bytes]]:
        hosts = pa.concat_tables(read_table(self.store, file, ["host_key", "address"]) for file in files)
        for group, rows in slices_by_range(hosts.sort_by("host_key"), HOSTS, self.firsts):
            yield group, pack(rows)

    def combine(self, group: int, pieces: list[bytes]) -> tuple[Bucket, Counter[str]]:
        """The group's hosts as a bucket, and how many of them each IP address has."""
        hosts = pa.concat_tables(map(unpack, pieces)).sort_by("host_key")
        key = f"{self.folder}/{group:05d}.parquet"
        size = write_table(self.store, key, hosts.select(["host_key"]))
        return Bucket(self.firsts[group], key, len(hosts), size), Counter(hosts["address"].drop_null().to_pylist())
