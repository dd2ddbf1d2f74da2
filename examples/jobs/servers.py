"""Counts web servers, from the responses to requests for robots.txt: about one for each site.

warcmill run examples/jobs/servers.py --dir my-crawl
"""

from collections.abc import Iterator

from warcmill import Record

RECORDS = "robotstxt"


def process(record: Record) -> Iterator[str]:
    yield record.headers.get("Server", "").partition("/")[0].strip() or "(none)"
