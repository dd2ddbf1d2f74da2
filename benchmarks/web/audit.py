"""What the server saw and what the crawler archived, reduced to figures."""

import gzip
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

LOG_FORMAT = "$msec $request_time $scheme $host $status $request_uri"
_CLOCK_SLACK = 0.005
# What marks the record that stands for a page. A WAT also describes requests and metadata.
_PAGE_MARKS = {"warc": b"WARC-Type: response", "wat": b'"HTTP-Response-Metadata"', "wet": b"WARC-Type: conversion"}


class Request(NamedTuple):
    start: float
    end: float
    scheme: str
    host: str
    target: str
    status: int

    @property
    def is_page(self) -> bool:
        return self.status == 200 and self.target.endswith(("/", ".html"))


def parse_log(text: str) -> list[Request]:
    lines = (line.split(" ", 5) for line in text.splitlines())
    return sorted(
        Request(float(end) - float(took), float(end), scheme, host, target, int(status))
        for end, took, scheme, host, status, target in lines
    )


def pages_served(log: list[Request]) -> Counter[str]:
    return Counter(f"{request.scheme}://{request.host}{request.target}" for request in log if request.is_page)


def politeness(log: list[Request], delay: float) -> dict[str, int]:
    by_host = defaultdict(list)
    for request in log:
        by_host[request.host].append(request)
    gaps = (later.start - earlier.end for requests in by_host.values() for earlier, later in pairwise(requests))
    return {
        "too soon": sum(gap < delay - _CLOCK_SLACK for gap in gaps),
        "forbidden": sum(request.target.startswith("/private/") for request in log),
        "before robots.txt": sum(requests[0].target != "/robots.txt" for requests in by_host.values()),
    }


def archive_faults(crawl: Path, served: Counter[str]) -> dict[str, int]:
    """Served pages that are missing from each format, or in it twice. It is read with none of warcmill's code."""
    faults: dict[str, int] = {}
    for subset in _PAGE_MARKS:
        faults |= format_faults(subset, crawl.glob(f"crawl-data/*/segments/*/{subset}/*.gz"), served)
    return faults


def format_faults(subset: str, files: Iterable[Path], served: Counter[str]) -> dict[str, int]:
    """Served pages that are missing from these WARC, WAT or WET files, or in them twice."""
    found = Counter(url for file in files for url, record in _records(file) if _PAGE_MARKS[subset] in record)
    return {
        f"{subset} missing": sum(url not in found for url in served),
        f"{subset} twice": sum(found[url] > 1 for url in served),
    }


def _records(file: Path) -> Iterator[tuple[str, bytes]]:
    with gzip.open(file) if file.suffix == ".gz" else file.open("rb") as stream:
        while head := b"".join(iter(lambda: stream.readline().removeprefix(b"\r\n"), b"")):
            fields = dict(re.findall(r"([\w-]+): (.*)\r", head.decode()))
            block = stream.read(int(fields["Content-Length"]))
            if stream.read(4) != b"\r\n\r\n":
                raise ValueError(f"{file}: wrong Content-Length for {fields.get('WARC-Target-URI')}")
            # wget puts the URL in angle brackets, as the grammar of WARC 1.0 has it.
            yield fields.get("WARC-Target-URI", "").strip("<>"), head + block
