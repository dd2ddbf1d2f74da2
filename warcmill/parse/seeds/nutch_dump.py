"""The output of Nutch's `readdb -dump`, in its normal, csv and json formats.

Cutting a file into records is cheap and parsing them is not, so the two are apart and tasks share the parsing.
"""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone, tzinfo
from itertools import chain, islice
from typing import Any, BinaryIO
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from warcmill.errors import UsageError
from warcmill.parse.seeds import nutch_crawldb, sequence_file
from warcmill.parse.seeds.seed import BadSeed, BadSeedError
from warcmill.parse.seeds.streams import MAX_LINE_LENGTH, open_chunks, read_lines
from warcmill.urls import host_of, is_sensible_host, resolve

_MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
_DATE = re.compile(
    rf"\w{{3}} ({'|'.join(_MONTHS)}) +(\d\d?) (\d\d):(\d\d):(\d\d) ([A-Za-z]{{2,5}}|GMT[+-]\d\d:\d\d) (\d{{4}})",
    re.ASCII,
)
# CST and IST are missing on purpose: each names several zones in which many servers run.
_NAMES_BY_HOURS = {
    -10: "HST", -9: "AKST", -8: "PST AKDT", -7: "MST PDT", -6: "MDT", -5: "EST CDT COT PET", -4: "EDT",
    -3: "ADT ART BRT", 0: "UTC GMT WET", 1: "CET BST WEST WAT", 2: "CEST EET SAST CAT", 3: "EEST MSK TRT IDT EAT",
    5: "PKT", 7: "ICT WIB", 8: "HKT SGT MYT AWST", 9: "JST KST", 9.5: "ACST", 10: "AEST", 10.5: "ACDT", 11: "AEDT",
    12: "NZST", 13: "NZDT",
}  # fmt: skip
_ZONES = {name: timezone(timedelta(hours=hours)) for hours, names in _NAMES_BY_HOURS.items() for name in names.split()}


def zone_named(name: str) -> tzinfo:
    """The time zone for the value of --timezone."""
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise UsageError(f"--timezone {name} is not a time zone. Write a name such as America/Chicago.") from None


def parse_java_date(text: str, zone: tzinfo | None = None) -> int | None:
    """Milliseconds since 1970, or None for the time 0, which stands for never.

    `zone` is that of the machine that printed it. Raises ValueError for what is no date, and UsageError for a date
    that cannot be placed without `zone`.
    """
    match = _DATE.fullmatch(text)
    if match is None:
        raise ValueError(text)
    month, day, hour, minute, second, name, year = match.groups()
    if int(year) <= 1970:
        return None
    if name.startswith("GMT") and name != "GMT":
        zone = datetime.strptime(name, "GMT%z").tzinfo
    elif zone is None or name == "UTC":
        zone = _ZONES.get(name)
    if zone is None:
        raise UsageError(
            f"{name} in {text!r} does not name one time zone. Give that of the machine that wrote the dump, "
            "as in --timezone America/Chicago."
        )
    moment = datetime(int(year), _MONTHS.index(month) + 1, int(day), int(hour), int(minute), int(second), tzinfo=zone)
    # When the clocks go back, only the name tells the two passes through that hour apart.
    if moment.tzname() != name and moment.replace(fold=1).tzname() == name:
        moment = moment.replace(fold=1)
    return int(moment.timestamp()) * 1000


STATUS_NAMES = {
    1: "db_unfetched", 2: "db_fetched", 3: "db_gone", 4: "db_redir_temp", 5: "db_redir_perm",
    6: "db_notmodified", 7: "db_duplicate", 8: "db_orphan", 9: "db_parse_failed",
}  # fmt: skip

_MAX_RECORD_LINES = 1000
_SAMPLE_RECORDS = 100
_LATEST = 253_402_300_799_000  # the end of the year 9999
_HOW_TO_DUMP = "Name the CrawlDb's folder, or one that `bin/nutch readdb CRAWLDB -dump FOLDER` wrote."

# The fields go by the names of the json format.
_LABELS = {
    "Status": "statusCode",
    "Fetch time": "fetchTime",
    "Modified time": "modifiedTime",
    "Retries since fetch": "retriesSinceFetch",
    "Retry interval": "retryIntervalSeconds",
    "Score": "score",
}
_continues = re.compile(
    rf"\s*(?:$|[}}\]]|(?:{'|'.join(_LABELS)}|Signature|Metadata):)|\s+(?![\s{{]|\"?https?://)", re.IGNORECASE
).match
_is_padding = re.compile(r'[\s,;\[\]]*$|sep=.$|"?Url"?[,;\t] ?"?Status code', re.IGNORECASE).match
_match_normal = re.compile(r"(?P<url>.*\S)\s+Version: \d+\s*$", re.MULTILINE).match
# Nutch quotes without escaping, so a CSV reader would stumble over a quote in a URL or an ETag. Old releases write ";".
_match_csv = re.compile(
    r'"?(?P<url>.+?)"?(?P<comma>[,;\t] ?)"?(?P<statusCode>\d+)"?(?P=comma)"?[a-z_]+"?(?P=comma)'
    + "".join(
        rf'"?(?P<{name}>[^,;\t"]*)"?(?P=comma)'
        for name in ("fetchTime", "modifiedTime", "retriesSinceFetch", "retryIntervalSeconds", "days", "score")
    )
    + r'"?\w*"?(?:(?P=comma)"?(?P<metadata>[^,;\t":]*:.*\|\|\|)?"?)?[,;\s]*'
).fullmatch
_AFTER_OBJECT = re.compile(r"[\s,\]]*")
_decode_object = json.JSONDecoder().raw_decode


@dataclass(slots=True)
class Datum:
    """Nutch's CrawlDatum. `url` is resolved but not normalised, and times are milliseconds."""

    url: str
    status: str
    fetch_time: int | None  # when the URL is due next
    modified_time: int | None
    retries: int
    interval: int
    score: float
    metadata: dict[str, str]


def split_records(stream: BinaryIO, name: str) -> Iterator[tuple[int, str]]:
    """The first line's number and the text of each record. Raises UsageError for a file that is damaged or no dump."""
    is_binary = stream.read(len(sequence_file.MAGIC)) == sequence_file.MAGIC
    stream.seek(0)
    records = nutch_crawldb.read_records(stream, name) if is_binary else _grouped(_lines(stream, name))
    sample = list(islice(records, _SAMPLE_RECORDS))
    if len(sample) == _SAMPLE_RECORDS and not any(re.search("db_[a-z]|statusCode", text) for _, text in sample):
        raise UsageError(f"{name} is not a dump of a CrawlDb. {_HOW_TO_DUMP} Lists of URLs go to `warcmill inject`.")
    return chain(sample, records)


def parse_record(text: str, file: str, line: int, zone: tzinfo | None = None) -> Iterator[Datum | BadSeed]:
    """Parses a record's text. It gives one result, unless several JSON objects share the line."""
    try:
        for fields in _fields(text):
            try:
                yield _datum(fields, zone)
            except BadSeedError as error:
                yield BadSeed(file, line, str(fields.get("url", text)), str(error))
    except BadSeedError as error:
        yield BadSeed(file, line, text.partition("\n")[0], str(error))
    except UsageError as error:
        raise UsageError(f"{file}:{line}: {error}") from None


def _lines(stream: BinaryIO, name: str) -> Iterator[str]:
    start, chunks = open_chunks(stream, name)
    lines = read_lines(start, chunks, name)
    try:
        return chain([next(lines)], lines)
    except UsageError:
        raise UsageError(f"{name} is neither text nor gzipped text, so it is not a dump. {_HOW_TO_DUMP}") from None


def _grouped(lines: Iterator[str]) -> Iterator[tuple[int, str]]:
    record: list[str] = []
    first, has_status = 0, False
    for number, line in enumerate(lines, 1):
        is_status = line.startswith("Status:")
        # A second status belongs to a record that has lost its first line.
        if record and _continues(line) and not (is_status and has_status) and len(record) < _MAX_RECORD_LINES:
            record.append(line)
            has_status |= is_status
            continue
        if record:
            yield first, "\n".join(record).strip()
        first, record, has_status = number, [] if _is_padding(line) else [line], is_status
    if record:
        yield first, "\n".join(record).strip()


def _fields(text: str) -> Iterator[dict[str, Any]]:
    if len(text) > MAX_LINE_LENGTH:
        raise BadSeedError(f"longer than {MAX_LINE_LENGTH} characters")
    if text.startswith(("{", "[")):
        yield from _json_fields(text.lstrip("[ "))
    elif match := _match_normal(text):
        yield _normal_fields(match["url"], text[match.end() :])
    elif match := _match_csv(text):
        yield _csv_fields(match.groupdict(""), is_resaved='"db_' not in text)
    else:
        raise BadSeedError("not a whole record in Nutch's normal, csv or json format")


def _json_fields(text: str) -> Iterator[dict[str, Any]]:
    position = 0
    while position < len(text):
        try:
            fields, position = _decode_object(text, position)
        except (ValueError, RecursionError):
            fields = None
        if not isinstance(fields, dict):
            raise BadSeedError("not a whole JSON object")
        yield fields
        position = _AFTER_OBJECT.match(text, position).end()  # type: ignore[union-attr]


def _csv_fields(cells: dict[str, str], *, is_resaved: bool) -> dict[str, Any]:
    """A spreadsheet drops the quotes that are not needed, and doubles those inside a cell."""
    if is_resaved:
        cells = {name: cell.replace('""', '"') for name, cell in cells.items()}
    pairs = (pair.partition(":") for pair in cells["metadata"].split("|||")[:-1])
    return {**cells, "metadata": {key: value for key, _, value in pairs}}


def _normal_fields(url: str, rest: str) -> dict[str, Any]:
    head, _, metadata = rest.partition("\nMetadata:")
    labelled = (line.strip().partition(":") for line in head.split("\n"))
    # Both `2 (db_fetched)` and `2592000 seconds (30 days)` start with what counts.
    fields: dict[str, Any] = {
        _LABELS[label]: value if label.endswith("time") else value.strip().partition(" ")[0]
        for label, _, value in labelled
        if label in _LABELS
    }
    pairs = (line.strip().partition("=") for line in metadata.split("\n"))
    return fields | {"url": url, "metadata": {key: value for key, equals, value in pairs if equals}}


def _datum(fields: dict[str, Any], zone: tzinfo | None) -> Datum:
    metadata = fields.get("metadata")
    pairs = metadata.items() if isinstance(metadata, dict) else ()
    code = _whole(fields, "statusCode")
    if code not in STATUS_NAMES:
        raise BadSeedError(f"the status {code} is not one of a CrawlDb")
    return Datum(
        url=_url(_text(fields, "url")),
        status=STATUS_NAMES[code],
        fetch_time=_time(fields, "fetchTime", zone),
        modified_time=_time(fields, "modifiedTime", zone),
        retries=_whole(fields, "retriesSinceFetch"),
        interval=_whole(fields, "retryIntervalSeconds"),
        score=_number(fields, "score"),
        metadata={key: str(value) for key, value in pairs if value is not None},
    )


def _text(fields: dict[str, Any], name: str) -> str:
    if fields.get(name) is None:
        raise BadSeedError(f"{name} is missing")
    return str(fields[name]).strip()


def _url(text: str) -> str:
    url = resolve(text) if text.isprintable() else None
    if url is None or not is_sensible_host(host_of(url)):
        raise BadSeedError("not a valid http or https URL")
    return url


def _number(fields: dict[str, Any], name: str) -> float:
    text = _text(fields, name)
    try:
        return float(text)
    except ValueError:
        raise BadSeedError(f"{name} {text[:40]!r} is not a number") from None


def _whole(fields: dict[str, Any], name: str) -> int:
    number = _number(fields, name)
    if not 0 <= number < math.inf or number % 1:
        raise BadSeedError(f"{name} {number} is not a whole number from 0 up")
    return int(number)


def _time(fields: dict[str, Any], name: str, zone: tzinfo | None) -> int | None:
    if type(milliseconds := fields.get(name)) is int:  # from the CrawlDb itself
        return min(milliseconds, _LATEST) // 1000 * 1000 if milliseconds > 0 else None
    text = _text(fields, name)
    try:
        return parse_java_date(text, zone)
    except ValueError:
        raise BadSeedError(f"{name} {text[:40]!r} is not a time such as Fri Jul 31 14:00:00 UTC 2026") from None
