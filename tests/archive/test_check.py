import gzip
import random
from io import BytesIO

import pytest

from tests.support.captures import INFO, NAME, cross_check, exchange, files_of, key_of, new_writer
from warcmill.archive import DamagedArchiveError, read_capture, read_records
from warcmill.archive.buffer import FileBuffer
from warcmill.archive.check import check_file
from warcmill.archive.reader import read_members
from warcmill.archive.warc_record import digest_of, record_id


@pytest.fixture(scope="module")
def files():
    return files_of(exchange(), exchange("http://a.test/2"))


def checked(files):
    return [check_file(BytesIO(data), key_of(subset)) for subset, data in files.items()]


def members(data):
    return [data[member.offset : member.offset + member.length] for member in read_members(BytesIO(data))]


def edited(data, index, old, new):
    """The file with one record changed, and that record's offset."""
    parts = members(data)
    parts[index] = gzip.compress(gzip.decompress(parts[index]).replace(old, new, 1))
    return b"".join(parts), sum(map(len, parts[:index]))


def test_sound_files_have_no_problems(files):
    checks = checked(files)
    assert [check.problems for check in checks] == [[], [], []]
    assert cross_check(checks) == []


def test_a_revisit_that_holds_the_head_of_its_304_is_sound():
    """Crawls of format 1 may have them."""
    file, head = FileBuffer(INFO, "crawldiagnostics", NAME, 0), b"HTTP/1.1 304 Not Modified\r\nETag: 1\r\n\r\n"
    file.append_warcinfo()
    headers = {
        "WARC-Type": "revisit",
        "WARC-Date": "2024-05-18T01:58:10Z",
        "WARC-Record-ID": file.next_id(),
        "Content-Length": str(len(head)),
        "Content-Type": "application/http; msgtype=response",
        "WARC-Warcinfo-ID": file.warcinfo_id,
        "WARC-Refers-To": record_id("warc", NAME, 1),
        "WARC-IP-Address": "192.0.2.1",
        **dict.fromkeys(("WARC-Target-URI", "WARC-Refers-To-Target-URI"), "http://a.test/"),
        "WARC-Profile": "http://netpreserve.org/warc/1.1/revisit/server-not-modified",
        "WARC-Block-Digest": digest_of(head),
    }
    file.append(headers, head)
    (check,) = checked({"crawldiagnostics": file.take()})
    assert (check.problems, check.records[1].type) == ([], "revisit")


@pytest.mark.parametrize(
    ("subset", "index", "old", "new", "words"),
    [
        ("warc", 2, b"Tuesday", b"Tuesdax", "digest"),
        ("warc", 2, b"Tuesday", b"Monday", "Content-Length"),
        ("warc", 2, b"WARC/1.0", b"HTTP/1.0", "version line"),
        ("warc", 2, b"WARC-IP-Address", b"Other", "no WARC-IP-Address"),
        ("warc", 2, b"WARC-Target-URI", b"Other", "WARC-Target-URI is missing"),
        ("warc", 2, b"a.test", b"a test", "not one word"),
        ("warc", 2, b"Date: 2024", b"Date: 2x24", "not a date"),
        ("warc", 3, b"To: <urn:uuid:", b"To: <urn:other:", "no earlier record"),
        ("wat", 2, b'{"Container"', b'["Container"', "JSON"),
        ("wet", 1, b"conversion", b"resource", "does not belong"),
        ("wet", 1, "é".encode(), b"\xff\xff", "UTF-8"),
    ],
)
def test_a_changed_record_is_reported_at_its_offset(files, subset, index, old, new, words):
    data, offset = edited(files[subset], index, old, new)
    problems = check_file(BytesIO(data), key_of(subset)).problems
    assert any(words in problem.message and problem.offset == offset for problem in problems), problems


def test_every_cut_or_flipped_byte_is_noticed(files):
    data, chance = files["warc"], random.Random(1)
    starts = {member.offset for member in read_members(BytesIO(data))}
    unchecked = {start + n for start in starts for n in range(3, 10)}  # A gzip header's flags, time and system.
    for position in chance.sample(sorted(set(range(len(data))) - starts - unchecked), 150):
        flipped = data[:position] + bytes([data[position] ^ 0xFF]) + data[position + 1 :]
        for damaged in (data[:position], flipped):
            assert check_file(BytesIO(damaged), key_of("warc")).problems, position


@pytest.mark.parametrize(
    "data", [b"", b"not gzip at all", gzip.compress(b""), gzip.compress(b"WARC/1.0\r\n\r\n")], ids=range(4)
)
def test_what_is_no_archive_is_refused(data):
    assert check_file(BytesIO(data), key_of("warc")).problems
    with pytest.raises(DamagedArchiveError, match="offset 0"):
        read_capture(data)


def test_records_longer_than_a_read_are_whole():
    body = random.Random(1).randbytes(2_500_000)
    writer = new_writer()
    writer.add(exchange(body=body), mime="application/octet-stream", derived=None)
    assert list(read_records(BytesIO(writer.take()["warc"])))[2].as_exchange().body == body


def test_a_doubled_part_is_reported(files):
    [check] = checked({"warc": files["warc"] + members(files["warc"])[2]})
    assert ["used twice" in problem.message for problem in check.problems] == [True]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda files: {"wet": files["wet"]}, "missing"),
        (lambda files: files | {"wat": b"".join(members(files["wat"])[:-1])}, "not in the WAT"),
        (lambda files: files | {"wet": files["wet"] + members(files["wet"])[1]}, "already"),
        (lambda files: files | {"wet": edited(files["wet"], 1, b"a.test", b"b.test")[0]}, "another URL"),
    ],
)
def test_derived_files_must_match_their_warc(files, change, words):
    [problem] = cross_check(checked(change(files)))
    assert words in problem.message
