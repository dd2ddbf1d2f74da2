import gzip
import json
import shutil

import pyarrow.parquet as pq
import pytest

from tests.support.crawling import InlineEngine, open_driver
from tests.support.library import ENGLISH, GERMAN, article, shared_library
from tests.support.prose import rewritten, words
from warcmill.archive import read_capture
from warcmill.cli.demo import LoopbackWeb, static_site
from warcmill.crawldb import optouts
from warcmill.crawldb.crawl import Crawl
from warcmill.errors import UsageError
from warcmill.jobs import output
from warcmill.jobs.crawl import crawl_loop
from warcmill.jobs.dedup import dedup
from warcmill.jobs.driver import Driver
from warcmill.jobs.export import export
from warcmill.jobs.export import selection as checks
from warcmill.jobs.export.language_share import language_share
from warcmill.jobs.export.selection import Selection
from warcmill.jobs.output import Output
from warcmill.storage import open_store
from warcmill.urls import named_hosts


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return shared_library(tmp_path_factory)


def exported(driver, folder, **selection):
    """The card, and the documents by title."""
    card = export(driver, Output(open_store(str(folder)), "parquet"), Selection(**selection))
    rows = pq.read_table(folder / "data").to_pylist() if card["documents"] else []
    assert len(rows) == card["documents"] == card["pages"] - sum(card["dropped"].values())
    return card, {row["title"] or "Untitled": row for row in rows}


def test_the_defaults(library, tmp_path):
    card, documents = exported(library.driver, tmp_path)
    assert set(documents) == {"Harbour", "Tuesday", "Docs", "Hafen", "Other", "Untitled"}
    assert card["dropped"] == {"no_longer_served": 1, "noindex": 1, "noai": 1, "unsupported_type": 1, "too_short": 1}
    assert json.loads((tmp_path / "card.json").read_text())["licences"] == {"none": 6, "CC-BY-SA-4.0": 1}
    assert "| noindex | 1 | Marked noindex |" in (tmp_path / "README.md").read_text()
    assert documents["Other"]["signals"] == ["ai-train=no"]


def test_a_revisited_page_has_its_first_capture(library, tmp_path):
    harbour = exported(library.driver, tmp_path)[1]["Harbour"]
    assert harbour["text"] == f"Harbour. {ENGLISH.strip()}"
    assert (harbour["language"], harbour["domain"], harbour["licence"]) == ("eng", "port.test", "CC-BY-SA-4.0")
    assert harbour["date"] < harbour["last_seen"]
    place = [harbour[f"warc_{name}"] for name in ("filename", "record_offset", "record_length")]
    assert read_capture(library.store.read(*place)).header("WARC-Record-ID") == harbour["id"]


@pytest.mark.parametrize(
    ("selection", "titles"),
    [
        ({"languages": checks.languages(["de,FRA"])}, "Hafen"),
        ({"domains": named_hosts(["https://de.port.test/", "*.other.test"])}, "Hafen Other"),
        ({"exclude_domains": ["port.test"]}, "Other"),
        ({"licensed": True}, "Harbour"),
        ({"min_topic": 0.5}, ""),
        ({"min_length": 10_000}, ""),
        ({"exclude_signals": ["ai-train=no"]}, "Docs Hafen Harbour Tuesday Untitled"),
        ({"include": ["noindex"], "text": "full"}, "Docs Hafen Harbour Hidden Other Port Tuesday Untitled"),
    ],
)
def test_filters(library, tmp_path, selection, titles):
    assert sorted(exported(library.driver, tmp_path, **selection)[1]) == titles.split()


def test_duplicates_share_a_cluster_and_can_be_dropped(library, tmp_path):
    exported(library.driver, tmp_path / "all", domains=["other.test"])
    clusters = pq.read_table(tmp_path / "all/data")["duplicate_cluster"].to_pylist()
    assert clusters == [library.url("other.test")] * 2
    card, _ = exported(library.driver, tmp_path / "once", domains=["other.test"], duplicates=False)
    assert (card["documents"], card["dropped"]["duplicate"]) == (1, 1)


def crawled(folder, pages, choices=None):
    with LoopbackWeb({"a.test": static_site(pages)}) as web:
        driver = open_driver(folder, web, choices or {})
        crawl_loop(driver, [web.url("a.test", path) for path in pages])
    return driver


@pytest.mark.parametrize("bucket_rows", [1000, 10], ids=["in one task", "in many"])
def test_a_text_that_comes_again_under_other_menus_is_exported_once(tmp_path, bucket_rows):
    story = words("story")
    texts = {"/a": story, "/near": rewritten(story, 0.03, 1), "/far": rewritten(story, 0.4, 2)}
    texts |= {f"/same{number}": story for number in range(9)}
    pages = {path: article("Story", " ".join(text), foot=" ".join(words(path))) for path, text in texts.items()}
    driver = crawled(tmp_path / "crawl", pages, {"crawldb.bucket_rows": bucket_rows})
    assert dedup(driver)["duplicates"] == 0
    scratch = driver.crawl.store.list("work")
    card, _ = exported(driver, tmp_path / "out", duplicates=False)
    urls = pq.read_table(tmp_path / "out/data")["url"].to_pylist()
    assert sorted(url.rpartition("/")[2] for url in urls) == ["a", "far"]
    assert (card["dropped"], card["domains"]) == ({"duplicate_text": 10}, {"a.test": 2})
    assert driver.crawl.store.list("work") == scratch
    assert exported(driver, tmp_path / "none", duplicates=False, min_length=10_000)[0]["dropped"] == {"too_short": 12}


def test_a_half_translated_page_can_be_left_out(tmp_path):
    pages = {"/": article("Hafen", GERMAN), "/half": article("Halb", f"{GERMAN}<p>{GERMAN}<p>{ENGLISH}")}
    driver = crawled(tmp_path / "crawl", pages)
    shares = {title: row["language_share"] for title, row in exported(driver, tmp_path / "all")[1].items()}
    assert shares == {"Hafen": 1, "Halb": pytest.approx(2 / 3, abs=0.06)}
    card, documents = exported(driver, tmp_path / "pure", min_language_share=0.8)
    assert (list(documents), card["dropped"]) == (["Hafen"], {"mixed_language": 1})


@pytest.mark.parametrize(
    ("text", "language", "share"),
    [("", "eng", None), ("12 34", "eng", None), (ENGLISH, None, None), ("Good morning\nto you all", "eng", 1)],
)
def test_the_language_share_of_little_text(text, language, share):
    assert language_share(text, language) == share


def test_an_opt_out_covers_what_was_crawled_before_it(library, tmp_path):
    driver = Driver(Crawl.open(str(shutil.copytree(library.location, tmp_path / "crawl"))), InlineEngine())
    optouts.add(driver.crawl.store, "port.test", "asked by e-mail")
    assert set(exported(driver, tmp_path / "without")[1]) == {"Other"}
    assert "Hafen" in exported(driver, tmp_path / "with", include=checks.inclusions(["opted-out"]))[1]


def test_json_lines_in_many_files_say_what_parquet_says(library, tmp_path, monkeypatch):
    monkeypatch.setattr(output, "_BATCH_ROWS", 2)
    monkeypatch.setattr(output, "_FILE_BYTES", 1)
    exported(library.driver, tmp_path / "parquet")
    export(library.driver, Output(open_store(str(tmp_path / "lines")), "jsonl"), Selection())
    files = sorted(tmp_path.glob("lines/data/*.jsonl.gz"))
    assert len(files) >= 3
    lines = [json.loads(line) for file in files for line in gzip.decompress(file.read_bytes()).splitlines()]
    assert lines == pq.read_table(tmp_path / "parquet/data").to_pylist()


def test_only_our_own_results_are_ever_replaced(library, tmp_path):
    target = Output(open_store(str(tmp_path / "out")), "jsonl")
    exported(library.driver, tmp_path / "out")
    with pytest.raises(UsageError, match="--overwrite"):
        export(library.driver, target, Selection())
    (tmp_path / "out/_SUCCESS").unlink()  # as after a kill
    (tmp_path / "out/notes.txt").write_text("mine")
    export(library.driver, target, Selection())
    assert {file.suffix for file in tmp_path.glob("out/data/*")} == {".gz"}
    assert (tmp_path / "out/notes.txt").exists()
    with pytest.raises(UsageError, match="holds other files"):
        export(library.driver, Output(open_store(str(tmp_path)), "jsonl"), Selection(), overwrite=True)


@pytest.mark.parametrize("check", [checks.languages, named_hosts, checks.signals, checks.inclusions])
def test_unknown_words_are_refused(check):
    with pytest.raises(UsageError):
        check(["no such word"])
