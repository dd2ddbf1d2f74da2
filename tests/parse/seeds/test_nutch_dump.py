"""The files in nutch/ were written by Nutch 1.20's `readdb -dump` from one CrawlDb, each in another time zone."""

import gzip
import io
import json
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from warcmill.errors import UsageError
from warcmill.parse.seeds import BadSeed
from warcmill.parse.seeds.nutch_dump import Datum, parse_java_date, parse_record, split_records, zone_named

DUMPS = {path.suffix[1:]: path.read_bytes() for path in sorted((Path(__file__).parent / "nutch").iterdir())}


def read(data):
    records = split_records(io.BytesIO(data), "dump")
    return [datum for line, text in records for datum in parse_record(text, "dump", line)]


def comparable(data):
    return [replace(datum, score=repr(datum.score)) for datum in read(data)]


def ms(*parts):
    return int(datetime(*parts, tzinfo=UTC).timestamp()) * 1000


def test_every_field_of_a_record():
    assert read(DUMPS["txt"])[0] == Datum(
        "https://a.example/", "db_fetched", ms(2026, 7, 31, 12), ms(2026, 7, 1, 12), 0, 2_592_000, 1.25,
        {
            "_depth_": "1", "_pst_": "success(1), lastModified=1780000000000", "ETag": 'W/"a,b"', "team": "news: a=b",
            "Content-Type": "text/html", "_rs_": "372", "nutch.protocol.code": "200",
        },
    )  # fmt: skip


OBJECTS = [json.loads(line) for line in DUMPS["jsonl"].splitlines()]
SAME = {
    **DUMPS,
    "gzip": gzip.compress(DUMPS["txt"]),
    "windows": DUMPS["txt"].decode().replace("\n", "\r\n").encode("utf-16"),
    "tabs lost": DUMPS["txt"].replace(b"\t", b"    "),
    "no csv header": DUMPS["csv"].partition(b"\n")[2],
    "json array": json.dumps(OBJECTS).encode(),
    "indented json": json.dumps(OBJECTS, indent=2).encode(),
}


@pytest.mark.parametrize("name", SAME)
def test_formats_and_spellings_agree(name):
    assert len(read(SAME[name])) == 9
    assert comparable(SAME[name]) == comparable(DUMPS["txt"])


def test_a_csv_line_that_a_spreadsheet_has_saved():
    times = "Fri Jul 31 12:00:00 UTC 2026;Thu Jan 01 00:00:00 UTC 1970"
    line = f'https://a.example/;2;db_fetched;{times};0;2592000;30;1;null;"ETag:""a""|||"'
    assert read(line.encode())[0].metadata == {"ETag": '"a"'}


def test_joined_files_may_mix_formats():
    assert comparable(b"".join([*DUMPS.values(), DUMPS["csv"]])) == comparable(DUMPS["txt"]) * 4


@pytest.mark.parametrize(
    ("kind", "old", "new", "line", "reason"),
    [
        ("txt", b"Score: 1.25", b"Score: high", 1, "score 'high' is not a number"),
        ("txt", b"Score: 1.25\n", b"", 1, "score is missing"),
        ("txt", b"Status: 5", b"Status: 33", 29, "status 33"),
        ("txt", b"https://a.example/moved\tVersion: 7\n", b"", 29, "not a whole record"),
        ("csv", b'"https://a.example/moved"', b'"ftp://a.example/"', 4, "not a valid http"),
        ("csv", b"Sat Aug 15", b"Sat Aug 32", 5, "fetchTime 'Sat Aug 32"),
        ("jsonl", b'"retriesSinceFetch": 2,', b'"retriesSinceFetch": -2,', 5, "not a whole number"),
        ("csv", b'"_depth_:3', b'checked,"_depth_:3', 3, "not a whole record"),
        ("jsonl", b'"retriesSinceFetch": 2,', b'"retriesSi', 5, "JSON"),
    ],
)
def test_a_bad_record_is_named_and_costs_only_itself(kind, old, new, line, reason):
    results = read(DUMPS[kind].replace(old, new))
    (bad,) = [result for result in results if isinstance(result, BadSeed)]
    assert (bad.file, bad.line, len(results)) == ("dump", line, 9)
    assert reason in bad.reason


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(
    st.sampled_from(sorted(DUMPS)), st.integers(0, 1400), st.integers(0, 30), st.text('\n\t ",{}[]:=9e-', max_size=6)
)
def test_damage_in_one_place_spares_the_records_elsewhere(kind, start, length, junk):
    data = DUMPS[kind]
    results = read(data[:start] + junk.encode() + data[start + length :])
    assert sum(isinstance(result, Datum) for result in results) >= 7


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"SEQ\x06\x19org.apache.hadoop.io.Text", "breaks off"),
        (bytes(range(256)) * 4, "neither text"),
        (b"https://a.example/\n" * 500, "warcmill inject"),
        (gzip.compress(DUMPS["txt"] * 100)[:-20], "incomplete gzip"),
    ],
    ids=["crawldb", "binary", "seeds", "cut"],
)
def test_what_is_no_dump_is_refused(data, message):
    with pytest.raises(UsageError, match=message):
        read(data)


@pytest.mark.parametrize(
    ("text", "zone", "expected"),
    [
        ("Thu Jan 08 18:30:00 GMT+05:30 2026", None, ms(2026, 1, 8, 13)),
        ("Thu Jan 08 18:00:00 CST 2026", "Asia/Shanghai", ms(2026, 1, 8, 10)),
        ("Thu Jan 08 12:00:00 CST 2026", "America/Chicago", ms(2026, 1, 8, 18)),
        ("Sun Nov 01 01:30:00 CDT 2026", "America/Chicago", ms(2026, 11, 1, 6, 30)),
        ("Sun Nov 01 01:30:00 CST 2026", "America/Chicago", ms(2026, 11, 1, 7, 30)),
        ("Thu Jan 08 12:00:00 UTC 2026", "America/Chicago", ms(2026, 1, 8, 12)),
        ("Thu Jan 01 08:00:00 CST 1970", None, None),
    ],
)
def test_time_zones(text, zone, expected):
    assert parse_java_date(text, zone and zone_named(zone)) == expected


def test_a_zone_with_several_meanings_is_not_guessed():
    with pytest.raises(UsageError, match=r"dump:1: IST .*--timezone"):
        read(DUMPS["jsonl"].replace(b"UTC", b"IST"))
    with pytest.raises(UsageError, match="not a time zone"):
        zone_named("Chicago")
