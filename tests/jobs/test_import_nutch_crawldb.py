"""On CrawlDbs that Nutch's own classes wrote. tests/formats/nutch has them, with the program."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.crawling import Stored
from tests.support.inline_cli import command_line
from warcmill.storage import open_store

WRITTEN = Path(__file__).parents[1] / "formats/nutch"


@pytest.mark.parametrize("compression", ["none", "record", "block", "gzip", "bzip2", "snappy"])
def test_a_crawldb_is_read_as_it_lies(capsys, tmp_path, compression):
    crawldb = shutil.copytree(WRITTEN / compression, tmp_path / "nutch/crawldb")
    shutil.copytree(crawldb / "current", crawldb / "old")
    report = command_line(capsys, tmp_path / "crawl")("db", "import", crawldb.parent, "--json").json
    assert (report["records"], report["bad_records"]) == (36, 0)
    rows = Stored(open_store(str(tmp_path / "crawl"))).rows("urls")
    assert [row["url"] for row in rows] == [f"https://ferry.test/{n:02d}/f%C3%A4hre" for n in range(36)]
    assert [row["state"] for row in rows[:6]] == ["unfetched", "fetched", "denied", "redirect", "redirect", "fetched"]
    assert [(row["next_fetch"], row["interval"], row["score"], row["retries"]) for row in rows] == [
        (1_790_000_000_000 + n * 1000, 86_400 * (n + 1), n / 4, n % 3) for n in range(36)
    ]
    page = rows[1]
    assert (page["depth"], page["status"], page["mime"], page["fixed_interval"]) == (2, 200, "text/html", True)
    assert (page["last_modified"], page["last_change"]) == ("Mon, 02 Feb 2026 02:40:00 GMT", 1_780_000_000_000)
    assert json.loads(page["metadata"]) == {"town": "Köln " * 30, "checked": "true", "weight": "0.5"}
    assert rows[4]["redirect_to"] == "https://ferry.test/new"


@pytest.mark.parametrize("compression", ["none", "snappy"])
def test_a_cut_file_stops_the_import(capsys, tmp_path, compression):
    (tmp_path / "data").write_bytes((WRITTEN / compression / "current/part-r-00000/data").read_bytes()[:-9])
    result = command_line(capsys, tmp_path / "crawl")("db", "import", tmp_path / "data")
    assert (result.status, "it breaks off" in result.err) == (2, True)
