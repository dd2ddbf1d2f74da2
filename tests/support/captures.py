"""Exchanges and archive files to test with."""

from warcmill.archive import ArchiveInfo, ArchiveWriter, derive, file_key, file_name
from warcmill.archive.check import check_derived
from warcmill.archive.layout import split_key
from warcmill.parse import parse_html
from warcmill.records import Exchange

NOW = 1_715_997_490.25
INFO = ArchiveInfo("main", "ourbot", "ops@example.org", NOW)
SEGMENT = "1715971057216.39"
NAME = file_name(SEGMENT, NOW, NOW + 60, 7)
PAGE = "<title>Café</title><p>The committee met on Tuesday to discuss the bridge.<a href=/next>Next</a>".encode()


def exchange(url="http://a.test/", status=200, **fields):
    defaults = {
        "request": b"GET / HTTP/1.1\r\nHost: a.test\r\n\r\n",
        "status_line": b"HTTP/1.1 %d Reason" % status,
        "headers": [("Content-Type", "text/html")],
        "body": b"" if status == 304 else PAGE,
    }
    return Exchange(url, "192.0.2.1", NOW, NOW + 0.258, status=status, **(defaults | fields))


def derived_from(answer):
    page = parse_html(answer.body, answer.header("content-type"))
    return derive(page.charset, page.languages, page.text, page.html_metadata)


def new_writer(offsets=None):
    return ArchiveWriter(INFO, SEGMENT, NAME, offsets)


def add(writer, answer, **options):
    return writer.add(answer, mime="text/html", derived=derived_from(answer), **options)


def files_of(*answers):
    writer = new_writer()
    for answer in answers:
        add(writer, answer)
    return writer.take()


def key_of(subset):
    return file_key(INFO.collection, SEGMENT, subset, NAME)


def cross_check(checks):
    """The problems between checked files: WAT and WET against their WARC, and revisits against the captures."""

    def file_set(check):
        return check.key.rsplit("/", 2)[0], split_key(check.key)[1]

    warcs = {file_set(check): check for check in checks if check.subset == "warc"}
    records = [record for check in checks for record in check.records]
    responses = {record.id for record in records if record.type == "response"}
    derived = [check for check in checks if check.subset in ("wat", "wet")]
    return [
        *(record for record in records if record.type == "revisit" and record.refers_to not in responses),
        *(problem for check in derived for problem in check_derived(check, warcs.get(file_set(check)))),
    ]
