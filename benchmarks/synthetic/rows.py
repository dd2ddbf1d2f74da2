"""Rows of the urls table that look like a real crawl's, made a bucket at a time with no loop over rows."""

import re
import sysconfig
import time
from collections import Counter
from email.utils import formatdate
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.random import Generator

from warcmill.archive import file_key, file_name
from warcmill.crawldb.parquet import conform
from warcmill.crawldb.schemas import URLS

DAY = 86_400
ROUND = 600
# Twenty days of rounds, so that no fetched row of a cached CrawlDB falls due for another ten.
ROUNDS = 20 * DAY // ROUND
PARTITIONS = 8
# A blog, a shop, a script and a wiki: what comes between the slug and the number, and what comes last.
_BEFORE_NUMBER = pa.array(["", "-", "&id=", ""])
_ENDINGS = pa.array(["/", ".html", "&page=1", ""])
_SLUG_WORDS = np.array([(4, 8), (3, 6), (1, 3), (3, 5)])
_MIDDLES = 240
_LANGUAGES = pa.array(["eng"] * 8 + ["deu", "rus", "jpn", "zho", "spa", "fra", "ita", "por"])


@cache
def vocabulary() -> pa.Array:
    """The words of Python's standard library, the commonest first: English that every machine has."""
    files = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    counts = Counter(re.findall(r"(?<= )[a-z]{3,11}(?= )", " ".join(f.read_text(errors="ignore") for f in files)))
    return pa.array([word for word, _ in counts.most_common()])


def words(rng: Generator, count: int) -> pa.Array:
    return vocabulary().take((rng.random(count) ** 2 * len(vocabulary())).astype(np.int32))


def join(*parts: Any) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "", null_handling="replace")


def random_bytes(rng: Generator, count: int, width: int) -> pa.Array:
    return pa.Array.from_buffers(pa.binary(width), count, [None, pa.py_buffer(rng.bytes(count * width))])


def url_rows(rng: Generator, hosts: pa.Table, section: str | None, now: int) -> pa.Table:
    """`size` sorted rows for each host, less the few that come out twice. `section` starts every path."""
    owner = np.repeat(np.arange(len(hosts)), hosts["size"].to_numpy())
    urls = _urls(rng, hosts, owner, section)
    order = pc.sort_indices(pa.table({"owner": owner, "url": urls}), [("owner", "ascending"), ("url", "ascending")])
    urls = urls.take(order)
    is_first = np.append(True, pc.not_equal(urls[1:], urls[:-1]).to_numpy(zero_copy_only=False))
    urls, owner = urls.filter(is_first), owner[is_first]
    columns = {name: hosts[name].take(owner) for name in ("host", "domain", "host_key")} | {"url": urls}
    columns |= _discovery(rng, urls, owner, now)
    columns |= _fetches(rng, urls, owner, columns["first_seen"], now)
    columns |= _rarities(rng, urls, columns["domain"], owner)
    return conform(pa.table(columns), URLS.schema)


def captures(rng: Generator, files: Any, count: int) -> dict[str, Any]:
    """What a successful fetch adds to a row. Two in five have an ETag, and as many a Last-Modified."""
    return {
        "mime": pa.array(["text/html", "application/pdf"]).take((rng.random(count) < 0.02).astype(np.int8)),
        "etag": _scatter(rng.random(count) < 0.4, lambda count: _etags(rng, count)),
        "last_modified": _scatter(rng.random(count) < 0.4, lambda count: _http_dates(rng, count)),
        "digest": random_bytes(rng, count, 20),
        "simhash": rng.integers(-(2**63), 2**63 - 1, count),
        "fingerprint": rng.integers(-(2**63), 2**63 - 1, count),
        "capture_file": files,
        "capture_offset": rng.integers(0, 10**9, count),
        "capture_length": rng.lognormal(9.5, 0.8, count).astype(np.int32),
    }


def _urls(rng: Generator, hosts: pa.Table, owner: np.ndarray, section: str | None) -> pa.Array:
    count = len(owner)
    # A giant host has every style, so that no single one decides its size.
    style = rng.integers(0, 4, count) if section else rng.integers(0, 4, len(hosts))[owner]
    sections = words(rng, len(hosts) * 6).take(owner * 6 + rng.integers(0, 6, count))
    months = [f"/{2007 + n // 12}/{n % 12 + 1:02d}/" for n in range(_MIDDLES)]
    folders = join("/", words(rng, _MIDDLES), "/").to_pylist()
    middles = pa.array([*months, *folders, *["/index.php?topic="] * _MIDDLES, *["/"] * _MIDDLES])
    ends = np.append(0, rng.integers(*_SLUG_WORDS[style].T).cumsum()).astype(np.int32)
    slugs = pc.binary_join(pa.ListArray.from_arrays(ends, words(rng, ends[-1])), "-")
    numbers = pa.array(rng.integers(1000, 10**7, count), mask=(style == 0) | (style == 3)).cast(pa.string())
    origins = join("https://", hosts["host"].combine_chunks(), "/", section or "").take(owner)
    middle = middles.take(style * _MIDDLES + rng.integers(0, _MIDDLES, count))
    return join(origins, sections, middle, slugs, _BEFORE_NUMBER.take(style), numbers, _ENDINGS.take(style))


def _discovery(rng: Generator, urls: pa.Array, owner: np.ndarray, now: int) -> dict[str, Any]:
    """One page in ten is a referrer. It gives those that it found their time, depth and score."""
    count, sizes = len(urls), np.bincount(owner)
    on_own_host = (sizes.cumsum() - sizes)[owner] + (rng.random(count) * sizes[owner]).astype(np.int64) // 10 * 10
    referrer = np.where(rng.random(count) < 0.9, on_own_host, rng.integers(0, count, count))
    return {
        "referrer": urls.take(referrer),
        "first_seen": (now - ROUNDS * ROUND - rng.integers(0, 30 * DAY, count)[referrer]) * 1000,
        "depth": rng.integers(1, 9, count)[referrer],
        "chain": np.zeros(count, np.int16),
        "tunnel": np.zeros(count, np.int16),
        "retries": np.zeros(count, np.int8),
        "score": rng.lognormal(-5, 2, count)[referrer],
        "rank": rng.lognormal(-1, 1, count),
    }


def _fetches(rng: Generator, urls: pa.Array, owner: np.ndarray, first_seen: np.ndarray, now: int) -> dict[str, Any]:
    """Half of the rows hold a page, and one in twenty is a redirect or gone."""
    count, sizes = len(urls), np.bincount(owner)
    fate = np.searchsorted([0.5, 0.53, 0.55], rng.random(count))
    fetched, untried = fate == 0, fate == 3
    # A host's pages come from a few rounds, 300 in each.
    visit = (rng.random(count) * (3 + sizes // 600)[owner]).astype(np.int64)
    round_number = (rng.integers(0, ROUNDS, len(sizes))[owner] + visit * 7) % ROUNDS
    when = (now - (round_number + 1) * ROUND + rng.integers(0, ROUND, count)) * 1000
    pages = int(fetched.sum())
    of_pages = captures(rng, _warc_files(now).take((round_number * PARTITIONS + owner % PARTITIONS)[fetched]), pages)
    is_copy = rng.random(pages) < 0.05
    of_pages |= {
        "last_change": when[fetched],
        "capture_time": when[fetched],
        "language": _LANGUAGES.take(owner[fetched] % len(_LANGUAGES)),
        "signals": _scatter(rng.random(pages) < 0.03, lambda count: pa.repeat("noindex", count)),
        "checks": rng.integers(1, 4, pages),
        "topic": rng.random(pages),
        "interval": rng.choice([30, 45, 68], pages) * DAY,
        "duplicate_of": pc.if_else(is_copy, _neighbours(rng, urls, np.flatnonzero(fetched)), None),
        "duplicate_kind": pc.if_else(is_copy, "exact", None),
    }
    place = pa.array(fetched.cumsum() - 1, mask=~fetched)
    return {name: pc.take(values, place) for name, values in of_pages.items()} | {
        "state": pa.array(["fetched", "redirect", "gone", "unfetched"]).take(fate),
        "outcome": pa.array(["success", "redirect", "gone", None]).take(fate),
        "status": pa.array([200, 301, 404, None]).take(fate),
        "reason": pa.array([None, None, "http_404", None]).take(fate),
        "redirect_to": _scatter(fate == 1, lambda _: _neighbours(rng, urls, np.flatnonzero(fate == 1))),
        "last_fetch": pa.array(when, mask=untried),
        "next_fetch": np.where(untried, first_seen, when + 30 * DAY * 1000),
    }


def _rarities(rng: Generator, urls: pa.Array, domains: pa.Array, owner: np.ndarray) -> dict[str, Any]:
    """Each host's first URL is a seed. One URL in a hundred is kept out, and one in a thousand a sitemap or respelt."""
    is_seed, draw = np.append(True, owner[1:] != owner[:-1]), rng.random(len(urls))
    return {
        "url_pattern": pc.if_else(draw > 0.9, "/*?sort", "/*"),
        "trap": pc.if_else(draw > 0.97, "parameter sort", None),
        "block": pc.if_else(draw < 0.002, "challenge", None),
        "redirect_target": pc.if_else(draw < 0.05, True, None),
        "excluded_by": pc.if_else(draw > 0.99, "trap:max_query_parameters", None),
        "kind": pc.if_else(draw < 0.001, "sitemap", None),
        "owner": pc.if_else(draw < 0.001, domains, None),
        "request_url": _scatter(draw // 0.001 == 1, lambda _: join(urls.filter(draw // 0.001 == 1), "?ref=home")),
        "fixed_interval": pc.if_else(is_seed, False, None),
        "guessed_scheme": pc.if_else(is_seed, False, None),
        "metadata": _scatter(is_seed, lambda count: join('{"list": "', words(rng, count), '"}')),
    }


def _neighbours(rng: Generator, urls: pa.Array, rows: np.ndarray) -> pa.Array:
    return urls.take(np.maximum(0, rows - rng.integers(1, 50, len(rows))))


def _scatter(where: np.ndarray, make: Any) -> pa.Array:
    """`make(count)` gives the values for the rows that are true; the others are null."""
    return make(int(where.sum())).take(pa.array(where.cumsum() - 1, mask=~where))


def _etags(rng: Generator, count: int) -> pa.Array:
    """Half are as long as nginx's time and size, and half are an MD5."""
    digits = pa.Array.from_buffers(pa.binary(32), count, [None, pa.py_buffer(rng.bytes(count * 16).hex().encode())])
    long = digits.cast(pa.binary()).cast(pa.string())
    short = join("6", pc.utf8_slice_codeunits(long, 0, 7), "-", pc.utf8_slice_codeunits(long, 7, 11))
    return join('"', pc.if_else(rng.random(count) < 0.5, short, long), '"')


def _http_dates(rng: Generator, count: int) -> pa.Array:
    days = pa.array([formatdate(time.time() - day * DAY)[:17] for day in range(1000)])
    return join(days.take((rng.random(count) ** 3 * 1000).astype(int)), _clock().take(rng.integers(0, DAY, count)))


@cache
def _clock() -> pa.Array:
    return pa.array([f"{second // 3600:02d}:{second // 60 % 60:02d}:{second % 60:02d} GMT" for second in range(DAY)])


@cache
def _warc_files(now: int) -> pa.Array:
    starts = (now - (number + 1) * ROUND for number in range(ROUNDS))
    return pa.array(
        file_key("main", segment, "warc", file_name(segment, start, start + ROUND, partition))
        for start in starts
        for segment in [f"{start}{start % 997:03d}.0"]
        for partition in range(PARTITIONS)
    )
