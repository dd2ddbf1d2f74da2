import json
import os
import sys
from collections import Counter

import duckdb
import pytest

import warcmill
from tests.support.readers import TOOLS, configure_pywb, output_of, pywb, serving
from warcmill.archive.index.cdxj import IndexEntry
from warcmill.archive.lookup import Archive, Query
from warcmill.storage import open_store

READ_WITH_DATATROVE = """
import json, sys
from datatrove.pipeline import readers
for document in getattr(readers, sys.argv[1])(sys.argv[2], **json.loads(sys.argv[3]))():
    print(json.dumps([document.id, document.metadata["url"], len(document.text)]))
"""
READ_WITH_CDX_TOOLKIT = """
import json, os, sys
os.environ["CDXT_DEFAULT_MIN_RETRY_INTERVAL"] = "0"
import cdx_toolkit
server, collection, url = sys.argv[1:]
index = cdx_toolkit.CDXFetcher(source=f"{server}/{collection}-index", warc_download_prefix=server)
for capture in index.iter(url, filter=["=status:200", "!mime:warc/revisit"]):
    print(json.dumps([capture["url"], capture.content.hex()]))
"""


def datatrove(reader, folder, **options):
    lines = output_of(TOOLS / "others/bin/python", "-c", READ_WITH_DATATROVE, reader, folder, json.dumps(options))
    return sorted(map(json.loads, lines))


@pytest.fixture(scope="module")
def entries(real):
    found = list(Archive(open_store(str(real.folder))).search(Query(real.home, "domain")))
    assert len(found) > 100
    return found


@pytest.fixture(scope="module")
def warcs(real):
    return sorted(real.folder.glob("crawl-data/*/segments/*/*/*.warc.gz"))


def test_our_index_holds_every_answer_that_the_server_gave(real, entries):
    assert Counter(entry.status for entry in entries) == Counter(visit.status for visit in real.log)
    assert {entry.status for entry in entries if entry.is_revisit} == {200, 304}


def test_cdxj_indexer_gives_the_same_keys_offsets_and_lengths(real, entries, warcs):
    def facts(entry):
        digest = entry.fields["digest"].removeprefix("sha1:")
        status = entry.fields.get("status", "304")  # The empty block of a 304's revisit tells it no status.
        return entry.key, entry.timestamp, entry.url, status, entry.fields["mime"], digest, entry.location

    lines = output_of(
        TOOLS / "others/bin/cdxj-indexer", "--records", "response,revisit", "--dir-root", real.folder, *warcs
    )
    assert sorted(facts(IndexEntry.parse("", line)) for line in lines) == sorted(map(facts, entries))


def test_pywb_queries_and_replays_from_our_zipnum_index(real, entries, tmp_path):
    configure_pywb(tmp_path, real.folder)
    with pywb(tmp_path) as get:
        found = get("cdx", params={"url": f"{real.home}*", "output": "json"}).text.splitlines()
        assert sorted((line["filename"], int(line["offset"])) for line in map(json.loads, found)) == sorted(
            entry.location[:2] for entry in entries
        )
        for entry in entries:
            replayed = get(f"{entry.timestamp}id_/{entry.url}")
            assert replayed.status_code == (200 if entry.is_revisit else entry.status), entry
            assert replayed.status_code != 200 or replayed.content == real.source_of(entry.url), entry


def test_cdx_toolkit_queries_our_server_and_fetches_the_records(real, entries):
    with serving(sys.executable, "-m", "warcmill", "serve", "--dir", real.folder, "--port") as server:
        lines = output_of(TOOLS / "others/bin/python", "-c", READ_WITH_CDX_TOOLKIT, server, "first", f"{real.home}*")
    wanted = [e.url for e in entries if e.collection == "first" and e.status == 200 and not e.is_revisit]
    assert len(wanted) > 100
    assert list(map(json.loads, lines)) == [[url, real.source_of(url).hex()] for url in wanted]


def test_datatrove_reads_warc_and_wet(real, entries):
    pages = sorted(e.url for e in entries if e.status == 200 and e.fields.get("mime-detected") == "text/html")
    in_warc, in_wet = (
        sorted(url for _, url, _ in datatrove("WarcReader", real.folder / "crawl-data", glob_pattern=f"*/*/*/{kind}/*"))
        for kind in ("warc", "wet")
    )
    assert in_warc == pages
    # In WET, ours or Common Crawl's, it passes over the texts that libmagic takes for source code.
    assert set(in_wet) <= set(pages)
    assert len(in_wet) > len(pages) / 2


@pytest.mark.parametrize(("form", "reader"), [("parquet", "ParquetReader"), ("jsonl", "JsonlReader")])
def test_datatrove_reads_our_export(real, tmp_path, form, reader):
    card = real.warcmill("export", tmp_path, "--format", form)
    documents = datatrove(reader, tmp_path / "data")
    assert len({name for name, _, _ in documents}) == len(documents) == card["documents"] > 100
    assert sum(length for _, _, length in documents) == card["characters"]
    assert card["pages"] == len(list(warcmill.Crawl(real.folder).pages()))


def test_duckdb_queries_the_columnar_index(real, entries):
    table = duckdb.read_parquet(f"{real.folder}/cc-index/table/cc-main/warc/*/*/*.parquet", hive_partitioning=True)
    rows = table.aggregate("crawl, fetch_status, content_mime_type, count(*)").fetchall()
    assert {row[:3]: row[3] for row in rows} == Counter((e.collection, e.status, e.fields["mime"]) for e in entries)


def test_jwarc_validates_every_file_and_finds_every_capture(real, entries, warcs):
    jwarc = "java", "-jar", os.environ["JWARC"]
    output_of(*jwarc, "validate", *real.folder.glob("crawl-data/*/segments/*/*/*.gz"))
    listed = [line.split() for line in output_of(*jwarc, "ls", *warcs)]
    offsets = [int(fields[0]) for fields in listed if fields[1] in (b"response", b"revisit")]
    assert sorted(offsets) == sorted(entry.location.offset for entry in entries)


def test_a_job_on_spark_sees_the_same_captures(real, entries, tmp_path):
    (tmp_path / "job.py").write_text("def process(record):\n    yield record.mime")
    report = real.warcmill("run", tmp_path / "job.py", "--out", tmp_path / "out", "--where", "fetch_status = 200")
    counts = {row["key"]: row["count"] for row in report["top"]}
    assert counts == Counter(e.fields["mime-detected"] for e in entries if "/warc/" in e.location.file)
