import csv
import io
import json
import re
from datetime import timedelta

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.crawling import Stored, run_crawl
from tests.support.moto_server import copy_on_s3
from tests.support.serving import HOSTILE_PATH, HOSTILE_TITLE, serving
from warcmill.cli.demo import LoopbackWeb, links, static_site, text
from warcmill.crawldb.crawl import Crawl
from warcmill.server import pages
from warcmill.server.overview import Overview

PAGES = ["/", "/?window=hour", "/hosts", "/urls", "/broken-links", "/links", "/archive", "/control"]
PAGES += ["/host?host=port.test", "/host?host=unseen.test", "/url?url=unseen.test/page"]


def downloaded(client, path, **filters):
    answer = client.get(path, params=filters | {"format": "jsonl"})
    assert answer.status_code == 200, answer.text
    return [json.loads(line) for line in answer.text.splitlines()]


def test_every_page_answers_on_a_crawl_that_has_not_begun(tmp_path):
    Crawl.open(str(tmp_path), create=True).save_settings()
    with serving(tmp_path) as client:
        assert {path: client.get(path).status_code for path in PAGES} == dict.fromkeys(PAGES, 200)


@pytest.mark.slow
def test_every_page_answers_on_s3(copy, library, monkeypatch):
    news = library.url("port.test", "/news")
    paths = [*PAGES, f"/url?url={news}", f"/web/{news}", f"/cdx?url={news}", "/crawl-data/first/warc.paths.gz"]
    with copy_on_s3(copy, "served", monkeypatch), serving("s3://served/c") as client:
        statuses = {path: client.get(path, allow_redirects=True).status_code for path in paths}
        assert statuses == dict.fromkeys(paths, 200)
        assert client.steer("/api/seeds", {"urls": ["http://new.test/"]}).json()["new_urls"] == 1


def test_the_timeline_adds_up_to_the_request_log(library):
    log = Stored(library.store).rows("requests")
    timeline = Overview().figures(library.driver.crawl, "all")["timeline"]
    step = (timeline[1]["time"] - timeline[0]["time"]) / timedelta(seconds=1)
    assert sum(one["requests"] for one in timeline) * step == pytest.approx(len(log), rel=1e-3)
    assert timeline[-1]["total"] == sum(row["purpose"] == "page" and row["status"] == 200 for row in log)


def test_a_stalled_host_is_named_with_its_cause(hostile):
    stalled = hostile.client.get("/").text.partition("Stalled hosts")[2]
    assert "slow.test" in stalled and "Crawl-delay: 500" in stalled


def test_filters_narrow_the_download(client, library):
    assert {row["url"] for row in downloaded(client, "/urls")} == set(Stored(library.store).urls())
    assert [row["title"] for row in downloaded(client, "/urls", language="deu", state="fetched")] == ["Hafen"]
    assert [row["title"] for row in downloaded(client, "/urls", q="NEWS", host="port.test")] == ["Tuesday"]
    assert [row["host"] for row in downloaded(client, "/hosts", q="other")] == ["other.test"]
    assert len(downloaded(client, "/urls", duplicate_kind="exact")) == 1
    assert downloaded(client, "/urls", q="' OR true --", status="{where}") == []


def test_paging_shows_each_row_once(client, monkeypatch):
    monkeypatch.setattr(pages, "PAGE_ROWS", 10)
    first, second = (client.get("/urls", params={"page": page}).text for page in (0, 1))
    assert 'rel="next"' in first and 'rel="next"' not in second
    assert (first + second).count('class="url"') == len(downloaded(client, "/urls"))


def test_broken_links_name_the_pages_that_hold_them(client, library):
    assert [(row["target"], row["problem"], row["source"]) for row in downloaded(client, "/broken-links")] == [
        (library.url("port.test", path), problem, library.url("port.test"))
        for path, problem in (("/missing", "HTTP 404"), ("/withdrawn", "HTTP 410"))
    ]


def test_a_urls_page_shows_its_markdown(client, library):
    assert "# Hafen" in client.get("/url", params={"url": library.url("de.port.test")}).text


def test_a_host_page_downloads_its_audit(client):
    assert downloaded(client, "/host", host="port.test") == client.get("/api/audit?host=port.test").json()["requests"]


def test_csv_holds_no_formula(hostile):
    [row] = csv.DictReader(io.StringIO(hostile.client.get("/urls?q=/x?&format=csv").text))
    assert (row["url"], row["title"]) == (hostile.url("shop.test", HOSTILE_PATH), f"'{HOSTILE_TITLE}")


@pytest.mark.parametrize(
    "path", ["/url", "/url?url=<b>", "/host?host=<b>", "/urls?page=x", "/urls?format=x", "/?window=<b>"]
)
def test_wrong_input_gets_a_page_that_says_so(client, path):
    answer = client.get(path, headers={"Accept": "text/html"})
    assert answer.status_code == 400 and 'class="notice"' in answer.text and "<b>" not in answer.text


def test_an_error_on_the_overview_leads_to_its_urls(client, library):
    assert 'href="/urls?error=http_404"' in client.get("/").text
    listed = client.get("/urls?error=http_404&format=jsonl").text.splitlines()
    assert [json.loads(line)["url"] for line in listed] == [library.url("port.test", "/missing")]


def test_guessed_sitemaps_are_told_apart_from_errors(tmp_path):
    with LoopbackWeb(
        {"a.test": static_site({"/": links("/lost")}), "b.test": static_site({"/": text("", 500)})}
    ) as web:
        run_crawl(
            tmp_path,
            web,
            {"discovery.sitemaps": True, "rounds": 3, "fetch.retry_waits": [3600]},
            [*web.seeds, "http://c.test/"],
        )
    with serving(tmp_path) as client:
        assert "not counted as errors: 2 sitemaps (mostly guesses" in client.get("/").text
        errors = client.get("/api/stats").json()["errors"]
        found = {name: client.get(f"/urls?error={name}&format=jsonl").text.count("\n") for name in errors}
    assert found == {"http_404": 1, "http_500": 1, "dns_no_such_host": 1}


def test_filters_take_what_a_person_types(client, library):
    port = library.url("de.port.test").split("/")[2]
    for query in "language=de", "language=German", f"host={port}&mime=html", f"host=http://{port}/":
        assert client.get(f"/urls?{query}&format=jsonl").text.count("\n") == 1, query
    assert client.get(f"/hosts?q={port}&format=jsonl").text.count("\n") == 1


def test_a_robots_txt_and_a_near_miss_are_explained(client, library):
    page = client.get(f"/url?url={library.url('port.test', '/robots.txt')}").text
    assert ("Never seen" in page, "not been tried" in page, "fetched before its site" in page) == (False, False, True)
    known = library.url("port.test", "/harbour")
    for typed in f"{known}/", known.replace("http:", "https:"), "port.test/harbour", "http://www.port.test/harbour":
        assert client.get(f"/api/explain?url={typed}").json()["similar"] == [known], typed
    assert "Did you mean" in client.get(f"/url?url={known}/").text


def test_the_archive_leads_into_replay_and_says_why_a_page_is_not_in_it(client, library):
    paths = re.findall(r'href="(/web/[^"]+)', client.get(f"/archive?url={library.url('other.test')}*").text)
    assert "Trains leave" in client.get(paths[0]).text
    assert "Out of scope" in client.get("/web/http://elsewhere.test/", headers={"Accept": "text/html"}).text


def test_prometheus_reads_the_metrics(client):
    samples = [
        sample for family in text_string_to_metric_families(client.get("/metrics").text) for sample in family.samples
    ]
    values, stats = {(one.name, *one.labels.values()): one.value for one in samples}, client.get("/api/stats").json()
    assert values["warcmill_pages_total",] == stats["pages"] > 0
    assert values["warcmill_errors_total", "http_404"] == stats["errors"]["http_404"]
    assert (values["warcmill_urls", "fetched"], values["warcmill_running",]) == (stats["states"]["fetched"], 0)
