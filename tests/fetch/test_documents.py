import json

import pyarrow.parquet as pq
import pytest

from tests.support import documents as made
from tests.support.crawling import Stored, open_driver, run_crawl
from tests.support.inline_cli import command_line
from tests.support.webs import BRISK, asked
from warcmill.archive.bulk_reader import read_file
from warcmill.cli import main
from warcmill.cli.demo import LoopbackWeb, html, links, static_site, text
from warcmill.jobs.crawl import crawl_loop
from warcmill.jobs.export import export
from warcmill.jobs.export.selection import Selection
from warcmill.jobs.output import Output
from warcmill.parse import documents
from warcmill.storage import open_store

SENTENCE = "The ferry leaves the harbour every morning, and comes back before it gets dark."
TIMETABLE = made.pdf(f"Fares\n{SENTENCE}", title="Timetable", link="/fares")
FILES = {
    "/timetable": text(TIMETABLE, content_type="application/pdf"),
    "/letter": text(made.docx(made.paragraph("Dear passenger")), content_type="application/octet-stream"),
    "/notes": text("Only <a href=/never>notes</a>"),
    "/locked": text(made.encrypted_pdf(), content_type="application/pdf"),
    "/cut": text(made.pdf("a", title="a" * 9000), content_type="application/pdf"),
    "/endless": text(made.endless_pdf(), content_type="application/pdf"),
}
CHOICES = BRISK | {"parse.timeout": 1, "max_bytes": 8000}


@pytest.fixture(scope="module")
def web():
    with LoopbackWeb({"a.test": static_site({"/": links(*FILES), "/fares": html("Fares"), **FILES})}) as web:
        yield web


@pytest.fixture(scope="module")
def folder(web, tmp_path_factory):
    crawl_loop(open_driver(folder := tmp_path_factory.mktemp("crawl"), web, CHOICES), web.seeds)
    return folder


@pytest.fixture
def without_the_extra(monkeypatch):
    monkeypatch.setattr(documents, "find_spec", lambda name: None)
    documents.lacks_reader.cache_clear()
    yield
    documents.lacks_reader.cache_clear()


def texts(stored):
    return {h["WARC-Target-URI"].rpartition("/")[2]: text.decode() for h, text in stored.records("wet", "conversion")}


def test_text_reaches_wet_and_links_the_crawldb(web, folder):
    stored = Stored(open_driver(folder, web).crawl.store)
    assert sorted(texts(stored)) == ["", "fares", "letter", "notes", "timetable"]
    assert texts(stored)["timetable"] == f"Timetable\nFares\n{SENTENCE}\n"
    urls = stored.urls()
    timetable, locked = urls[web.url("a.test", "/timetable")], urls[web.url("a.test", "/locked")]
    assert urls[web.url("a.test", "/fares")]["referrer"] == timetable["url"]
    assert (timetable["language"], locked["fingerprint"]) == ("eng", None)
    assert timetable["fingerprint"] and timetable["simhash"]
    assert "/never" not in asked(web, "a.test")
    assert sum(b"HTML-Metadata" in record for _, record in stored.records("wat", "metadata")) == 1


def test_explain_names_the_reason(web, folder, capsys):
    run = command_line(capsys, folder)
    assert "encrypted: it needs a password" in run("explain", web.url("a.test", "/locked")).out
    for path, reason in {"/cut": "raise max_bytes", "/endless": "ran out of time"}.items():
        assert reason in run("explain", web.url("a.test", path), "--json").json["parse_error"]


def export_to(output, folder, web):
    return export(open_driver(folder, web), Output(open_store(str(output)), "parquet"), Selection())


def test_export_holds_the_documents(web, folder, tmp_path):
    assert export_to(tmp_path, folder, web)["dropped"]["unreadable"] == 3
    exported = pq.read_table(tmp_path / "data")["text"].to_pylist()
    assert {f"Timetable\nFares\n{SENTENCE}", "Dear passenger"} <= set(exported)


def timetable_record(folder):
    with next(folder.glob("crawl-data/*/segments/*/warc/*.gz")).open("rb") as file:
        return next(record for record in read_file(file, file.name) if record.url.endswith("/timetable"))


def inspected(tmp_path, capsys):
    (file := tmp_path / "saved.pdf").write_bytes(TIMETABLE)
    with pytest.raises(SystemExit):
        main(["inspect", str(file), "--url", "http://a.test/t.pdf", "--json"])
    return json.loads(capsys.readouterr().out)


def test_inspect_and_a_record_give_the_same_text(folder, tmp_path, capsys):
    report = inspected(tmp_path, capsys)
    assert [link["url"] for link in report["links"]] == ["http://a.test/fares"]
    assert report["text"] == report["main_text"] == timetable_record(folder).text != ""


def test_without_the_extra_the_user_is_told(web, folder, tmp_path, capsys, without_the_extra):
    assert "pip install pypdfium2" in inspected(tmp_path, capsys)["parse_error"]
    with pytest.warns(UserWarning, match="pip install pypdfium2"):
        assert timetable_record(folder).text == ""
    assert export_to(tmp_path / "out", folder, web)["dropped"]["no_reader"] == 4
    assert "pip install pypdfium2" in (tmp_path / "out" / "README.md").read_text()


def test_the_parse_stage_reads_documents_too(web, tmp_path):
    stored = run_crawl(tmp_path, web, CHOICES | {"fetch.parse": False}, [web.url("a.test", "/timetable")])
    assert sorted(texts(stored)) == ["fares", "timetable"]


def test_documents_can_be_left_alone(web, tmp_path):
    assert list(texts(run_crawl(tmp_path, web, CHOICES | {"parse.documents": False}))) == [""]
