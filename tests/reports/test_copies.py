import hashlib
import io
import json
import re
import zipfile
from pathlib import PurePosixPath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from warcio.archiveiterator import ArchiveIterator

from tests.support.browser import chromium
from tests.support.commands import wait_until
from tests.support.crawling import run_crawl
from tests.support.inline_cli import command_line
from tests.support.library import shared_library
from tests.support.serving import hostile_sites
from warcmill.cli.demo import LoopbackWeb, html, static_site
from warcmill.reports.copies.file_names import file_names
from warcmill.urls import resolve

LIVE = "http://live.test"


@pytest.fixture(scope="module")
def crawled(tmp_path_factory):
    folder, sites = tmp_path_factory.mktemp("copies"), hostile_sites(LIVE, LIVE)
    sites["shy.test"] = static_site({"/": html('<meta name="robots" content="noarchive"><title>Shy</title>')})
    with LoopbackWeb(sites) as web:
        for _ in range(2):
            choices = {"requisites": True, "rules.exclude": ["//live"]}
            run_crawl(folder, web, choices, [web.url("shop.test"), web.url("shy.test")], recrawl=True)
    return folder, web.url


@pytest.fixture
def run(capsys, crawled):
    return command_line(capsys, crawled[0])


def test_a_wacz_file_is_whole_and_its_index_leads_to_each_capture(run, crawled, tmp_path):
    report = run("export", tmp_path / "out.wacz", "--json").json
    with zipfile.ZipFile(tmp_path / "out.wacz") as wacz:
        assert {entry.compress_type for entry in wacz.infolist()} == {zipfile.ZIP_STORED}
        files = {name: wacz.read(name) for name in wacz.namelist()}
    described = [*json.loads(files["datapackage.json"])["resources"], json.loads(files.pop("datapackage-digest.json"))]
    assert {one["path"]: one["hash"] for one in described} == {
        name: f"sha256:{hashlib.sha256(data).hexdigest()}" for name, data in files.items()
    }
    lines = [json.loads(line.split(b" ", 2)[2]) for line in files["indexes/index.cdxj"].splitlines()]
    for line in lines:
        member = files[f"archive/{line['filename']}"][int(line["offset"]) :][: int(line["length"])]
        (record,) = ArchiveIterator(io.BytesIO(member), check_digests="raise")
        assert (record.rec_headers["WARC-Target-URI"], record.rec_type == "revisit") == (
            line["url"],
            line["mime"] == "warc/revisit",
        )
    header, *pages = map(json.loads, files["pages/pages.jsonl"].splitlines())
    assert (header["format"], len(lines), len(pages), report["withheld"]) == (
        "json-pages-1.0",
        report["captures"],
        5,
        1,
    )
    assert "Shy" not in [page["title"] for page in pages]
    assert "exists" in run("export", tmp_path / "out.wacz").err
    assert "is for text" in run("export", tmp_path / "other.wacz", "--mask-pii").err


def test_a_filter_keeps_what_its_pages_need(run, crawled, tmp_path):
    run("export", tmp_path / "out.wacz", "--include-url", "/styled")
    with zipfile.ZipFile(tmp_path / "out.wacz") as wacz:
        urls = set(re.findall(r'"url": "([^"]*)', wacz.read("indexes/index.cdxj").decode()))
    paths = "/styled", "/css/site.css", "/css/more.css", "/b.gif", "/c.gif", "/d.gif", "/logo.svg"
    assert urls == {crawled[1]("static.shop.test", "/a.gif"), *(crawled[1]("shop.test", path) for path in paths)}


def test_a_browser_shows_a_mirror_with_no_server(run, tmp_path):
    folder = tmp_path / "my mirror"
    assert run("export", folder, "--mirror").status == 0
    with chromium() as browser:

        def click(selector, title):
            browser.find_element("css selector", selector).click()
            wait_until(lambda: browser.title == title, title, 30)

        browser.get((folder / "index.html").as_uri())
        click("a", "Shop")
        click("a:nth-of-type(5)", "Styled")  # by way of a redirect
        assert browser.execute_script("return [...document.images].map(image => image.naturalWidth)") == [1, 1, 1, 7]
        assert browser.find_element("css selector", "h1").value_of_css_property("color") == "rgba(1, 2, 3, 1)"
        click("#home", "Shop")
        click("a:nth-of-type(8)", "")
        assert browser.find_element("css selector", "p").text == "café crème"
        browser.back()
        click("a:nth-of-type(2)", "Escape")
        assert browser.find_element("css selector", "#out").get_attribute("href") == f"{LIVE}/link"
        assert [entry for entry in browser.get_log("browser") if "live.test" in entry["message"]] == []


def test_a_mirror_replaces_only_its_own_files(run, tmp_path):
    run("export", tmp_path, "--mirror")
    (tmp_path / "mine.txt").write_text("")
    assert "add --overwrite" in run("export", tmp_path, "--mirror").err
    run("export", tmp_path, "--mirror", "--overwrite", "--include-url", "/")
    left = sorted(path.name for path in tmp_path.rglob("*") if path.is_file())
    assert left == ["_SUCCESS", "_WARCMILL.json", "index.html", "index.html", "mine.txt"]
    assert "holds other files" in run("export", next(tmp_path.glob("shop*")), "--mirror").err


PIECES = ["/", "a", "A", ".html", "index", "%2e%2e", "%2F", "%00", "?", "=", "con", "%5C", "x" * 300, "é", ":", "."]


@settings(derandomize=True, deadline=None)
@given(
    st.dictionaries(st.lists(st.sampled_from(PIECES)).map("".join), st.sampled_from(["text/html", "image/png", "x/y"]))
)
def test_file_names_are_safe_and_distinct(paths):
    types = {resolve(f"{scheme}://a.test/{path}"): mime for path, mime in paths.items() for scheme in ("http", "https")}
    names = file_names(types)
    files = [PurePosixPath(name.casefold()) for name in names.values()]
    assert len(set(files)) == len(types)
    assert not set(files) & {parent for file in files for parent in file.parents}
    for url, name in names.items():
        assert all(
            re.fullmatch(r"[^\x00.:\\?][^\x00:\\?]{0,110}(?<!\.)", part) and part != "con" for part in name.split("/")
        )
        assert name.endswith(".html") == (types[url] == "text/html")


def test_a_wacz_file_lists_a_page_that_was_not_modified_with_status_200(tmp_path_factory, tmp_path, capsys):
    library = shared_library(tmp_path_factory)
    command_line(capsys, library.location)("export", tmp_path / "out.wacz", "--include-url=/harbour")
    with zipfile.ZipFile(tmp_path / "out.wacz") as wacz:
        lines = [json.loads(line.split(b" ", 2)[2]) for line in wacz.read("indexes/index.cdxj").splitlines()]
    assert [(line["mime"], line["status"]) for line in lines] == [("text/html", "200"), ("warc/revisit", "200")]
