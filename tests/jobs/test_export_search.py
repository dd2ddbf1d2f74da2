import itertools
import shutil
import threading
from dataclasses import replace
from types import SimpleNamespace

import pytest
import requests

from tests.support.crawling import run_crawl
from tests.support.inline_cli import command_line
from tests.support.library import article
from tests.support.opensearch import opensearch
from warcmill.cli import main
from warcmill.cli.demo import LoopbackWeb, links, static_site

pytestmark = pytest.mark.slow
_NUMBERS = itertools.count()


@pytest.fixture(scope="module")
def server():
    """It answers a bulk request of over 100 kB with 413, and one of over about 30 kB with 429."""
    with opensearch(**{"http.max_content_length": "100kb", "indexing_pressure.memory.limit": "40kb"}) as url:
        yield url


def story(word, paragraphs=12):
    return article(
        word, "</p><p>".join(f"Part {n} tells how the {word} came to the harbour town. " * 4 for n in range(paragraphs))
    )


@pytest.fixture
def site(server, tmp_path, capsys):
    pages = {f"/{n}": story(f"boat{n}") for n in range(40)}
    pages["/"] = links(*pages)
    index, run = f"{server}/pages{next(_NUMBERS)}", command_line(capsys, tmp_path / "crawl")

    def found(words):
        hits = requests.get(f"{index}/_search", {"q": words, "size": 1000}, timeout=60).json()["hits"]["hits"]
        return sorted(hit["_source"]["url"].rpartition("/")[2] for hit in hits)

    def export(*flags):
        report = run("export", index.replace("//", "//ann:hunter2@"), "--exclude-url=/", "--json", *flags).json
        return report["sent"], report["deleted"]

    with LoopbackWeb({"port.test": static_site(pages)}) as web:
        (crawl := lambda: run_crawl(tmp_path / "crawl", web, recrawl=True))()
        yield SimpleNamespace(pages=pages, crawl=crawl, run=run, index=index, found=found, export=export, url=web.url)


def test_a_crawl_is_searchable_and_only_its_changes_are_sent_again(site, tmp_path, capsys):
    requests.post(f"{site.index}/_doc", json={"url": "/stranger", "text": "boat7"}, timeout=60)
    assert (site.export(), site.found("text:boat7"), site.export()) == ((40, 0), ["7", "stranger"], (0, 0))
    site.pages["/7"] = story("whale")
    del site.pages["/8"]
    site.crawl()
    site.run("purge", site.url("port.test", "/9"), "--yes")
    assert (site.export(), site.found("boat7 boat8 boat9"), site.found("whale")) == ((1, 2), ["stranger"], ["7"])
    assert not any(b"hunter2" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    moved = shutil.move(tmp_path / "crawl", tmp_path / "moved")
    assert "Sent 0 documents" in command_line(capsys, moved)("export", site.index, "--exclude-url=/").out


def test_a_new_title_is_sent_and_a_mistyped_filter_deletes_nothing(site):
    site.export()
    site.pages["/7"] = replace(site.pages["/7"], body=site.pages["/7"].body.replace(b"<title>", b"<title>whale "))
    site.crawl()
    assert (site.export(), site.found("title:whale")) == ((1, 0), ["7"])
    refused = site.run("export", site.index, "--domain=port.tset")
    assert (refused.status, "delete 40 of" in refused.err, len(site.found("*:*"))) == (2, True, 40)
    assert site.export("--domain=port.tset", "--overwrite") == (0, 40)


def test_chunks_that_a_page_has_lost_go_and_missing_ones_come_back(site):
    site.export()
    sent, deleted = site.export("--chunk=500")
    assert (sent > 200, deleted, len(site.found("*:*"))) == (True, 40, sent)
    site.pages["/7"] = story("whale", 1)
    site.crawl()
    (hit,) = requests.get(f"{site.index}/_search?q=boat3&size=1", timeout=60).json()["hits"]["hits"]
    requests.delete(f"{site.index}/_doc/{hit['_id']}", timeout=60)
    assert site.export("--chunk=500") == (1 + sent // 40, sent // 40 - 1)
    assert (site.found("boat7"), site.found("whale"), len(site.found("boat3"))) == ([], ["7"], sent // 40)


def test_refused_documents_are_named_and_a_full_server_is_waited_for(site):
    def block(value):
        requests.put(f"{site.index}/_settings", json={"index.blocks.read_only_allow_delete": value}, timeout=60)

    site.pages["/5"] = story("giant", 2000)
    site.crawl()
    requests.put(site.index, timeout=60)
    requests.post(f"{site.index}/_doc", json={}, timeout=60)
    block(True)  # Each document now gets 429.
    (timer := threading.Timer(6, block, [None])).start()
    result = site.run("export", site.index, "--exclude-url=/")
    timer.join()
    assert (result.status, "Sent 39 documents" in result.out, "/5: it is larger" in result.err) == (1, True, True)
    site.pages["/5"] = story("dwarf")
    site.crawl()
    assert site.export() == (1, 0)


def test_spark_tasks_send_the_documents(site, tmp_path):
    with pytest.raises(SystemExit, match="0"):
        main(["export", site.index, "--dir", str(tmp_path / "crawl"), "--set=crawldb.bucket_rows=10"])
    del site.pages["/8"]
    site.crawl()
    with pytest.raises(SystemExit, match="0"):
        main(["export", site.index, "--dir", str(tmp_path / "crawl"), "--set=crawldb.bucket_rows=10"])
    assert site.found("text:(boat7 boat8)") == ["7"]


@pytest.mark.parametrize(
    ("url", "words"),
    [("http://ann:hunter2@127.0.0.1:9/pages", "does not answer"), ("http://ann:hunter2@127.0.0.1:9", "then the index")],
)
def test_a_wrong_url_is_refused_without_its_password(site, url, words):
    result = site.run("export", url, "--verbose")
    assert (words in result.err, "hunter2" in result.err) == (True, False)
