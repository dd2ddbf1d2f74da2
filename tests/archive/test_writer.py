import base64
import hashlib
import json
import subprocess
import sys
import uuid
from dataclasses import replace
from io import BytesIO

import pytest
from fastwarc.warc import ArchiveIterator as FastWarc
from hypothesis import given, settings
from hypothesis import strategies as st
from warcio.archiveiterator import ArchiveIterator as Warcio

from tests.support.captures import (
    INFO,
    NAME,
    NOW,
    PAGE,
    add,
    cross_check,
    derived_from,
    exchange,
    files_of,
    key_of,
    new_writer,
)
from warcmill.archive import SUBSETS, ArchiveWriter, DerivedWriter, EarlierCapture, read_capture, read_records
from warcmill.archive.check import check_file
from warcmill.records import Truncation


def records(data):
    return list(read_records(BytesIO(data)))


def response_of(answer):
    return records(files_of(answer)["warc"])[2]


@pytest.fixture(scope="module")
def files():
    writer = new_writer()
    add(writer, exchange("http://a.test/robots.txt", 404), is_robots=True)
    first = add(writer, exchange(protocols=("http/1.1", "tls/1.3"), cipher="TLS_AES_128_GCM_SHA256"))
    add(writer, exchange("http://a.test/empty", body=b""))
    add(writer, exchange("http://a.test/cut", truncated=Truncation.LENGTH))
    add(writer, exchange("http://a.test/moved", 301))
    earlier = EarlierCapture("http://a.test/", NOW - 60, *first)
    add(writer, exchange(status=304, headers=[("ETag", '"1"'), ("X-Odd", "\xe9\r\n\0")]), earlier=earlier)
    add(writer, exchange(), earlier=earlier)
    return writer.take()


def test_each_subset_holds_its_records_in_order(files):
    capture = ["request", "response", "metadata"]
    assert {subset: [record.type for record in records(data)] for subset, data in files.items()} == {
        "warc": ["warcinfo", *capture * 3],
        "wat": ["warcinfo", *["metadata"] * 10],
        "wet": ["warcinfo", "conversion", "conversion"],
        "robotstxt": ["warcinfo", "request", "response"],
        "crawldiagnostics": ["warcinfo", *capture, *["request", "revisit", "metadata"] * 2],
    }


def test_warcio_check_accepts_every_file(files, tmp_path):
    for subset, data in files.items():
        (tmp_path / f"{subset}.gz").write_bytes(data)
    command = [sys.executable, "-m", "warcio.cli", "check", "-v", *tmp_path.iterdir()]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "digest pass" in result.stdout
    assert "fail" not in result.stdout + result.stderr


@pytest.mark.parametrize("subset", SUBSETS)
def test_fastwarc_accepts_every_file(files, subset):
    ours = records(files[subset])
    for mine, theirs in zip(ours, FastWarc(BytesIO(files[subset]), parse_http=False), strict=True):
        assert (theirs.record_id, theirs.stream_pos) == (mine.header("WARC-Record-ID"), mine.offset)
        if mine.header("WARC-Block-Digest"):
            assert theirs.verify_block_digest()
        if mine.type == "response":
            theirs.parse_http()
            assert theirs.verify_payload_digest()


def test_ids_are_distinct_version_5_uuids(files):
    ids = [record.header("WARC-Record-ID") for data in files.values() for record in records(data)]
    assert len(set(ids)) == len(ids)
    assert ids[0] == f"<{uuid.uuid5(uuid.NAMESPACE_URL, f'warc/{NAME}#0').urn}>"


@pytest.mark.parametrize("number", [5, 8])
def test_a_revisit_refers_to_the_earlier_response(files, number):
    response, revisit = records(files["warc"])[2], records(files["crawldiagnostics"])[number]
    assert revisit.header("WARC-Refers-To") == response.header("WARC-Record-ID")
    assert revisit.header("WARC-Refers-To-Date") == "2024-05-18T01:57:10Z"
    assert revisit.header("Content-Type") == "application/http; msgtype=response"
    assert revisit.header("WARC-Payload-Digest") == response.header("WARC-Payload-Digest")


def test_the_revisit_of_a_304_is_empty_and_its_metadata_has_the_head(files):
    revisit, metadata = records(files["crawldiagnostics"])[5:7]
    assert revisit.header("WARC-Profile").endswith("/server-not-modified")
    assert revisit.block == b"" and "WARC-Truncated" not in revisit.headers
    status, *headers = metadata.block.decode().split("\r\n")[1:]
    assert status.startswith("http-status-line: HTTP/1.1 304")
    assert headers == ['http-header: ETag: "1"', "http-header: X-Odd: \xe9   ", "", ""]


def test_the_revisit_of_the_same_payload_is_a_response_cut_after_its_head(files):
    response, revisit = records(files["warc"])[2], records(files["crawldiagnostics"])[8]
    assert revisit.header("WARC-Profile").endswith("/identical-payload-digest")
    assert revisit.header("WARC-Truncated") == "length"
    assert revisit.block + PAGE == response.block


def test_a_location_is_a_range_that_holds_the_response():
    writer = new_writer()
    (key, offset, length), digest = add(writer, exchange(truncated=Truncation.TIME))
    record = read_capture(writer.take()["warc"][offset : offset + length])
    stored = record.as_exchange()
    assert (key, digest) == (key_of("warc"), hashlib.sha1(PAGE).digest())
    assert (stored.body, stored.status, stored.truncated, stored.started) == (PAGE, 200, Truncation.TIME, int(NOW))
    assert record.header("WARC-Payload-Digest") == "sha1:" + base64.b32encode(digest).decode()


def test_parts_from_resumed_writers_make_the_same_files():
    answers = [exchange(f"http://a.test/{n}", status) for n, status in enumerate((404, 200, 200, 301, 200))]
    joined, offsets = {}, {}
    for answer in answers:
        writer = new_writer(offsets)
        add(writer, answer)
        buffered, parts = writer.buffered, writer.take()
        assert (buffered, writer.buffered, writer.take()) == (sum(map(len, parts.values())), 0, {})
        joined |= {subset: joined.get(subset, b"") + part for subset, part in parts.items()}
        offsets = writer.offsets
    assert joined == files_of(*answers)
    assert offsets == {subset: len(data) for subset, data in joined.items()}


def test_deriving_later_gives_the_same_records(files):
    writer = DerivedWriter(replace(INFO, created=NOW + 86_400), NAME)
    for record in records(files["warc"]):
        writer.add(record, derived_from(record.as_exchange()) if record.type == "response" else None)
    later = writer.take()
    for subset in ("wat", "wet"):
        first, second = ([(r.headers, r.block) for r in records(made[subset])[1:]] for made in (files, later))
        assert first == second


def test_deriving_can_be_left_for_later():
    writer = new_writer()
    add(writer, exchange(), derive_files=False)
    assert writer.take() == {"warc": files_of(exchange())["warc"]}


@pytest.mark.parametrize(
    ("headers", "still_encoded", "stored"),
    [
        ([("content-length", "3")], False, ["content-length: 3"]),
        ([("Content-Length", "3")] * 2, False, ["Content-Length: 3", "X-Crawler-Content-Length: 3"]),
        (
            [("Content-Length", "9"), ("content-encoding", "gzip")],
            False,
            ["X-Crawler-Content-Length: 9", "Content-Length: 3", "X-Crawler-content-encoding: gzip"],
        ),
        (
            [("Content-Encoding", "compress"), ("Transfer-Encoding", "chunked")],
            True,
            ["Content-Encoding: compress", "X-Crawler-Transfer-Encoding: chunked", "Content-Length: 3"],
        ),
        ([("A", "1\r\n\r\nB: 2"), ("", "x")], False, ["A: 1    B: 2", "Content-Length: 3"]),
    ],
)
def test_stored_headers_describe_the_stored_payload(headers, still_encoded, stored):
    record = response_of(exchange(headers=headers, body=b"abc", still_encoded=still_encoded))
    assert record.block.decode().split("\r\n")[1:] == [*stored, "", "abc"]
    assert record.as_exchange().still_encoded == still_encoded


@pytest.mark.parametrize(
    ("sent", "stored"),
    [
        (b"HTTP/2 200", b"HTTP/1.1 200 "),
        (b"HTTP/1.0  200 Tr\xe8s bien", b"HTTP/1.0 200 Tr\xe8s bien"),
        (b"", b"HTTP/1.1 200 "),
    ],
)
def test_status_lines_are_http_1(sent, stored):
    assert response_of(exchange(status_line=sent)).as_exchange().status_line == stored


def test_wat_lists_repeated_headers_and_locates_its_source():
    made = files_of(exchange(headers=[("Vary", "A"), ("Server", "caf\xc3\xa9"), ("Vary", "B")]))
    source, wat = records(made["warc"])[2], json.loads(records(made["wat"])[3].block)
    response = wat["Envelope"]["Payload-Metadata"]["HTTP-Response-Metadata"]
    assert response["Headers"] == {"Vary": ["A", "B"], "Server": "café", "Content-Length": str(len(PAGE))}
    assert response["HTML-Metadata"]["Head"] == {"Title": "Café"}
    assert wat["Container"]["Offset"] == str(source.offset)
    assert wat["Container"]["Gzip-Metadata"]["Deflate-Length"] == str(source.length)


BREAKS = st.sampled_from(["\r\n", "\n", "\r", "\r\n\r\nWARC/1.0\r\n", "WARC-Type: x", ":", " ", "\0", "\x85", "\ud800"])
NASTY = st.lists(BREAKS | st.text(max_size=4), max_size=5).map("".join)
NASTY_BYTES = NASTY.map(lambda text: text.encode(errors="replace"))


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(NASTY, st.lists(st.tuples(NASTY, NASTY), max_size=4), NASTY_BYTES, NASTY_BYTES | st.binary())
def test_nothing_breaks_the_framing_or_adds_a_header(text, headers, reason, body):
    def written(text, **fields):
        answer = exchange("http://a.test/" + text, cipher="c" + text, protocols=("p" + text,), **fields)
        writer = ArchiveWriter(replace(INFO, contact=text), "1.0", NAME)
        writer.add(answer, mime="m" + text, derived=derived_from(answer))
        return writer.take()

    def header_names(made):
        return [[name for name, _ in record.rec_headers.headers] for record in Warcio(BytesIO(made["warc"]))]

    made = written(text, headers=headers, status_line=b"HTTP/1.1 200 " + reason, body=body)
    checks = [check_file(BytesIO(data), key_of(subset)) for subset, data in made.items()]
    assert [problem for check in checks for problem in check.problems] + cross_check(checks) == []
    assert header_names(made) == header_names(written(""))
    assert records(made["warc"])[2].as_exchange().body == body
