"""The columnar index: Common Crawl's columns, and the CDXJ lines that say the same."""

import time
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc
from publicsuffixlist import PublicSuffixList

from warcmill.archive.index.cdxj import TIMESTAMP, format_line
from warcmill.archive.index.surt import surt_key
from warcmill.urls import host_key, is_address

_HOST_PARTS = ("tld", "2nd_last_part", "3rd_last_part", "4th_last_part", "5th_last_part")
_HOST_NAMES = ("registry_suffix", "registered_domain", "private_suffix", "private_domain", "name_reversed")
_HOST_COLUMNS = [f"url_host_{name}" for name in (*_HOST_PARTS, *_HOST_NAMES)]
_CONTENT = ("digest", "mime_type", "mime_detected", "charset", "languages", "truncated")
_URL = r"^(?P<protocol>[^:]+)://(?P<host>\[[^\]]*\]|[^:/]*):?(?P<port>\d*)(?P<path>[^?]*)(?P<mark>\??)(?P<query>.*)"
_TEXT = pa.string()
_LINE_ROWS = 20_000


def _required(name: str, kind: pa.DataType = _TEXT) -> pa.Field:
    return pa.field(name, kind, nullable=False)


SCHEMA = pa.schema(
    [
        *map(_required, ("url_surtkey", "url", "url_host_name")),
        *((name, _TEXT) for name in _HOST_COLUMNS),
        _required("url_protocol"),
        ("url_port", pa.int32()),
        _required("url_path"),
        ("url_query", _TEXT),
        _required("fetch_time", pa.timestamp("ms", "UTC")),
        _required("fetch_status", pa.int16()),
        ("fetch_redirect", _TEXT),
        *((f"content_{name}", _TEXT) for name in _CONTENT),
        _required("warc_filename"),
        _required("warc_record_offset", pa.int32()),
        _required("warc_record_length", pa.int32()),
        _required("warc_segment"),
    ]
)
# In the order of cdxj.FIELDS.
_IN_LINES = (
    *("url", "content_mime_type", "content_mime_detected", "fetch_status", "content_digest"),
    *("warc_record_length", "warc_record_offset", "warc_filename"),
    *("content_charset", "content_languages", "content_truncated", "fetch_redirect"),
)


def index_table(captures: pa.Table) -> pa.Table:
    """Rows of the index in key order. `captures` has `url`, and the columns that do not follow from it."""
    columns = dict(zip(captures.column_names, captures.columns, strict=True)) | _url_columns(captures["url"])
    table = pa.Table.from_arrays([columns[field.name].cast(field.type) for field in SCHEMA], schema=SCHEMA)
    return table.sort_by([(name, "ascending") for name in ("url_surtkey", "fetch_time", "url", "warc_record_offset")])


def cdxj_lines(table: pa.Table) -> list[bytes]:
    """The sorted CDXJ lines for rows of the columnar index."""
    lines: list[bytes] = []
    for batch in table.to_batches(_LINE_ROWS):
        # Not Arrow's strftime, which needs the system's time zones even for UTC.
        times = batch["fetch_time"].cast(pa.int64()).dictionary_encode()
        distinct = [time.strftime(TIMESTAMP, time.gmtime(ms // 1000)) for ms in times.dictionary.to_pylist()]
        timestamps = pa.array(distinct, _TEXT).take(times.indices)
        values = zip(*(_strings(batch[name]) for name in _IN_LINES), strict=True)
        lines += map(format_line, _strings(batch["url_surtkey"]), _strings(timestamps), values)
    return sorted(lines)


def _strings(column: pa.Array) -> list[str]:
    """By way of numpy, which is several times quicker than `to_pylist`."""
    return column.cast(_TEXT).to_numpy(zero_copy_only=False).tolist()


def _url_columns(urls: pa.ChunkedArray) -> dict[str, pa.Array]:
    urls = urls.combine_chunks()
    protocol, host, port, path, mark, query = pc.extract_regex(urls, _URL).flatten()
    hosts = host.dictionary_encode()
    described = [_describe_host(name) for name in _strings(hosts.dictionary)]
    return {
        "url_surtkey": pa.array(map(surt_key, _strings(urls)), _TEXT),
        "url_host_name": host,
        **{
            name: pa.array([values[index] for values in described], _TEXT).take(hosts.indices)
            for index, name in enumerate(_HOST_COLUMNS)
        },
        "url_protocol": protocol,
        "url_port": pc.if_else(pc.equal(port, ""), None, port),
        "url_path": path,
        "url_query": pc.if_else(pc.equal(mark, ""), None, query),
    }


def _describe_host(host: str) -> list[str | None]:
    if is_address(host):
        return [None] * len(_HOST_COLUMNS)
    parts = [*reversed(host.split(".")), *[None] * len(_HOST_PARTS)][: len(_HOST_PARTS)]
    domains = [name for rules in _suffix_lists() for name in (rules.publicsuffix(host), rules.privatesuffix(host))]
    return [*parts, *domains, host_key(host)]


@cache
def _suffix_lists() -> tuple[PublicSuffixList, PublicSuffixList]:
    return PublicSuffixList(only_icann=True), PublicSuffixList()
