import gzip
import io
import random

import brotli
import pytest
import zstandard

from tests.support.foreign_archives import CONTAINERS, HTML, members, page, record, zipped
from warcmill.archive.bulk_reader import read_file
from warcmill.archive.foreign import ForeignDamage

RECORDS = [record(f"http://a.test/{title}", page(title)) for title in ("One", "Two", "Three")]


def titles(data):
    return [one.title for one in read_file(io.BytesIO(data), "the-file")]


@pytest.mark.parametrize("pack", CONTAINERS.values(), ids=CONTAINERS)
def test_each_container_gives_the_same_pages(pack):
    assert titles(pack(RECORDS)) == ["One", "Two", "Three"]


@pytest.mark.parametrize("name", ["plain", "gzip", "gzipped whole", "zstd", "wacz"])
def test_a_cut_file_is_never_taken_for_a_whole_one(name):
    data = CONTAINERS[name](RECORDS)
    for cut in range(5, 200, 7):
        with pytest.raises(ForeignDamage, match="the-file is damaged"):
            titles(data[:-cut])


@pytest.mark.parametrize(("place", "value"), [(6, 201), (10, 12)], ids=["version", "method"])
def test_a_zip_that_python_cannot_unpack_is_named(place, value):
    data = bytearray(zipped({"archive/a.warc": b"".join(RECORDS)}))
    data[data.rindex(b"PK\x01\x02") + place] = value
    with pytest.raises(ForeignDamage, match="the-file is damaged"):
        titles(data)


@pytest.mark.parametrize("name", ["plain", "gzip", "zstd with a dictionary", "wacz"])
def test_a_garbled_file_is_read_or_named(name):
    whole, draw, refused = CONTAINERS[name](RECORDS), random.Random(1), 0
    for _ in range(300):
        data = bytearray(whole)
        data[draw.randrange(len(data))] = draw.randrange(256)
        try:
            list(read_file(io.BytesIO(data), "the-file"))
        except ForeignDamage:
            refused += 1
    assert refused


@pytest.mark.parametrize("error", [-2, 30])
def test_a_wrong_length_costs_no_other_record(error):
    head, _, block = RECORDS[0].partition(b"\r\n\r\n")
    wrong = head.replace(b"Length: %d" % (len(block) - 4), b"Length: %d" % (len(block) - 4 + error))
    assert wrong != head
    assert titles(members([wrong + b"\r\n\r\n" + block, *RECORDS[1:]])) == ["One", "Two", "Three"]


@pytest.mark.parametrize(
    ("coding", "pack"), [("br", brotli.compress), ("zstd", zstandard.compress), ("gzip", gzip.compress)]
)
def test_chunks_and_codings_are_undone(coding, pack):
    body = pack(page("Coded"))
    chunked = b"%x\r\n%b\r\n0\r\n\r\n" % (len(body), body)
    headers = [*HTML, ("Content-Encoding", coding)]
    both = (
        record("http://a.test/", body, headers=headers),
        record("http://a.test/", chunked, headers=[*headers, ("Transfer-Encoding", "Chunked")]),
    )
    assert titles(members(both)) == ["Coded", "Coded"]


def test_a_crawlers_own_records_are_no_pages():
    notes = [
        record("dns:a.test", b"a.test. 60 IN A 192.0.2.1", kind="resource", headers=[("Content-Type", "text/dns")]),
        record("metadata://gnu.org/software/wget/warc/wget.log", b"log", kind="resource"),
        record("urn:pageinfo:http://a.test/", b"{}", kind="resource"),
        record("http://a.test/", b"{}", kind="metadata", headers=[("Content-Type", "application/json")]),
    ]
    assert titles(members([*notes, record("http://a.test/", page("Kept"), kind="resource")])) == ["Kept"]


def test_an_arc_file_with_a_response_that_has_no_head():
    version = b"1 0 Test\nURL IP-address Archive-date Content-type Archive-length\n"
    blocks = {"filedesc://a.arc": version, "dns:a.test": b"1", "http://a.test/": b"HTTP/1.0 200 OK\n\n" + page("New")}
    blocks["http://a.test/old"] = page("Old")
    arc = [
        b"%b 192.0.2.1 19980102030405 text/html %d\n%b\n" % (url.encode(), len(one), one) for url, one in blocks.items()
    ]
    assert titles(members(arc)) == titles(b"".join(arc)) == ["New", "Old"]


@pytest.mark.parametrize(
    "data", [b"<html>", zipped({"report.docx": "x"}), gzip.compress(b"http://a.test/ a b c 1\n")], ids=len
)
def test_what_is_no_archive_is_refused(data):
    with pytest.raises(ForeignDamage, match="is no WARC, ARC or WACZ file"):
        titles(data)
