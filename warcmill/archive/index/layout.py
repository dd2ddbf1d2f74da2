"""Where a collection's indexes lie."""

COLLECTIONS = "cc-index/collections"
TABLE = "cc-index/table/cc-main/warc"


def collection_key(collection: str, name: str) -> str:
    return f"{COLLECTIONS}/{collection}/{name}"


def zipnum_key(collection: str, name: str = "cluster.idx") -> str:
    return collection_key(collection, f"indexes/{name}")


def shard_name(number: int) -> str:
    return f"cdx-{number:05d}.gz"


def shard_number(name: str) -> int:
    return int(name.removeprefix("cdx-").removesuffix(".gz"))


def table_folder(collection: str) -> str:
    return f"{TABLE}/crawl={collection}"


def table_key(collection: str, subset: str, name: str) -> str:
    return f"{table_folder(collection)}/subset={subset}/part-{name}.zstd.parquet"
