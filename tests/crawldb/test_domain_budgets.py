"""How many of a domain's hosts a crawl tries."""

import re
import shutil
from collections import Counter

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from tests.support.crawling import Stored, open_driver, run_crawl
from tests.support.reporting import json_of, warcmill
from tests.support.webs import BRISK, page_visits
from warcmill.cli.commands.crawl.summary import show_summary
from warcmill.cli.demo import LoopbackWeb, html
from warcmill.crawldb import optouts
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.generate.domain_budgets import FREE_HOSTS, within_domain_budgets
from warcmill.crawldb.history import rollback
from warcmill.crawldb.update import domains
from warcmill.jobs.crawl import crawl_loop
from warcmill.jobs.generate import generate
from warcmill.jobs.repair import repair
from warcmill.urls import registered_domain

ANYWHERE = BRISK | {"scope": "any", "contact": "me@a.test", "fetch.max_outage": 0}
SUBDOMAINS = 60


def linked_web(links, same_text=()):
    """`links` gives the hosts or paths that each host links to. Only hosts in `same_text` repeat their words."""

    def site(request):
        name = "same" if request.host in same_text else re.sub(r"\W", "", request.host + request.target)
        targets = (one if one[0] == "/" else web.url(one) for one in links.get(request.host, ()))
        anchors = "".join(f'<a href="{target}"></a>' for target in targets)
        return html(f"<p>{' '.join(name + letter for letter in 'abcdefgh')}</p>{anchors}")

    hosts = {*links, *(one for targets in links.values() for one in targets if one[0] != "/")}
    web = LoopbackWeb(dict.fromkeys(hosts, site))
    return web


def subdomains(domain):
    return [f"s{letter}{other}.{domain}" for letter in "abcdef" for other in "abcdefghij"]


def hosts_asked(web):
    return Counter(map(registered_domain, {visit.host for visit in page_visits(web)}))


@pytest.fixture(scope="module")
def crawled(tmp_path_factory):
    """Six domains with 60 subdomains each. They differ in who links to them, and in their pages."""
    fans = [f"fan{number}.test" for number in range(8)]
    links = {
        "seed.test": ["farm.test", "mirrors.test", "rich.test", "www.seed.test", *fans, *subdomains("listed.test")],
        "www.seed.test": ["farm.test", *subdomains("seed.test")],
        "rich.test": [*(f"/{letter}" for letter in "abcdefghijklmno"), *subdomains("rich.test")],
        **{fan: ["platform.test"] for fan in fans},
        **{domain: subdomains(domain) for domain in ("farm.test", "mirrors.test", "platform.test")},
    }
    folder = tmp_path_factory.mktemp("crawl")
    with linked_web(links, same_text={"mirrors.test", *subdomains("mirrors.test")}) as web:
        stored = run_crawl(folder, web, ANYWHERE, [web.url("seed.test")])
    return folder, web, stored


@pytest.mark.slow
def test_a_domain_gets_hosts_for_the_domains_that_link_to_it_and_for_what_it_yields(crawled):
    _, web, stored = crawled
    asked = hosts_asked(web)
    assert asked["farm.test"] == asked["mirrors.test"] == 2 * (FREE_HOSTS + 3)
    assert asked["platform.test"] == asked["rich.test"] == 1 + SUBDOMAINS
    counts = {
        row["domain"]: (row["linking_domains"], row["hosts"], row["distinct_pages"]) for row in stored.rows("domains")
    }
    assert (counts["farm.test"], counts["mirrors.test"], counts["platform.test"]) == (
        (1, 26, 26),
        (1, 26, 1),
        (8, 61, 61),
    )


def test_a_seeds_domain_and_a_seeds_links_have_no_budget(crawled):
    asked = hosts_asked(crawled[1])
    assert (asked["seed.test"], asked["listed.test"]) == (2 + SUBDOMAINS, SUBDOMAINS)


def test_the_crawl_ends_and_each_report_says_what_was_held_back(crawled, capsys):
    folder, web, stored = crawled
    left = [url for url, row in stored.urls().items() if row["state"] == "unfetched"]
    assert (stored.report["ending"], len(left)) == ("nothing_due", 2 * 35)
    show_summary(Crawl.open(str(folder)), stored.report, as_json=False)
    assert "70 on new hosts of domains that are over their budget" in " ".join(capsys.readouterr().out.split())
    standings = json_of("stats", "--dir", folder)["standings"]
    assert (standings["over_budget"], standings["due"]) == (70, 0)
    answer = json_of("explain", left[0], "--dir", folder)
    assert ([one["kind"] for one in answer["obstacles"]], answer["next_visit"]) == (["over_budget"], None)
    for url, budget in (left[0], 26), (left[-1], 13):  # the farm, and the mirrors
        assert f"budget of {budget} hosts" in warcmill("explain", url, "--dir", folder).out
    assert json_of("explain", web.url("farm.test"), "--dir", folder)["obstacles"] == []
    for setting in "generate.budget_domains=false", "generate.hosts_per_link=100":
        assert json_of("stats", "--dir", folder, "--set", setting)["standings"]["due"] == 70


@pytest.fixture(scope="module")
def begun(tmp_path_factory):
    """A crawl that has fetched a farm's front page, and none of its subdomains yet."""
    with linked_web({"seed.test": ["farm.test"], "farm.test": subdomains("farm.test")}) as web:
        run_crawl(folder := tmp_path_factory.mktemp("begun"), web, ANYWHERE | {"rounds": 2}, [web.url("seed.test")])
        yield folder, web


@pytest.fixture
def farm(begun, tmp_path):
    shutil.copytree(begun[0], tmp_path, dirs_exist_ok=True)
    return begun[1]


def test_hosts_in_a_pending_segment_count_and_those_that_opted_out_do_not(tmp_path, farm):
    driver = open_driver(tmp_path, farm)
    for host in subdomains("farm.test")[:30]:
        optouts.add(driver.crawl.store, host, "")
    assert [generate(driver, limit)["hosts"] for limit in (20, None, None)] == [20, 5, 0]


def test_a_host_that_was_only_looked_up_is_not_tried_and_stays_within_the_budget(tmp_path, farm):
    hosts = subdomains("farm.test")
    with LoopbackWeb(farm.sites, dict.fromkeys(hosts, "127.0.0.1")) as shared:
        crowded = {"generate.budget_domains": False, "ip_delay": 1, "fetch.time_limit": 2}
        driver = open_driver(tmp_path, shared, crowded)
        assert generate(driver)["hosts"] == 2
    stored = Stored(driver.crawl.store)
    assert set(hosts) <= set(stored.hosts())
    assert json_of("stats", "--dir", tmp_path)["hosts"]["tried"] == 2
    urls = stored.table("urls").filter(pc.field("state") == "unfetched")
    urls = urls.append_column("position", [range(len(urls))])
    settings = open_driver(tmp_path, farm, {"generate.budget_domains": True}).crawl.settings
    assert len(within_domain_budgets(stored.store, settings, stored.head.tables, (), urls)) == 25


def test_the_budget_can_be_turned_off(tmp_path, farm):
    assert generate(open_driver(tmp_path, farm, {"generate.budget_domains": False}))["hosts"] == SUBDOMAINS


def test_the_counts_go_back_with_a_rollback_and_come_back_with_a_repair(tmp_path, farm):
    driver = open_driver(tmp_path, farm)
    stored = Stored(driver.crawl.store)
    version, before = stored.head.version, stored.rows("domains")
    crawl_loop(driver)
    assert stored.rows("domains") != before
    rollback(stored.store, version)
    assert stored.rows("domains") == before
    stored.store.delete([stored.head.tables["domains"][0].file])
    repair(driver)
    assert stored.rows("domains") == before


def test_a_count_is_near_the_truth_whatever_the_order_and_however_often_a_link_is_seen():
    def changes(numbers):
        sources = [f"https://{name}.d{number}.test:8/a" for number in numbers for name in ("www", "m")]
        rows = [{"source": source, "target": "http://a.hub.test/", "kind": "link"} for source in sources]
        rows += [{"source": "http://b.hub.test/", "target": "http://a.hub.test/", "kind": "link"}]
        rows += [{"source": "http://shy.test/", "target": "http://a.hub.test/", "kind": "nofollow"}]
        return domains.changes_from("links", pa.Table.from_pylist(rows))

    assert domains.merged([changes(range(50)), changes(range(30, 60))])["linking_domains"].to_pylist() == [60]
    (whole,) = domains.merged([changes(range(5000))]).to_pylist()
    assert [whole] == domains.merged([changes(range(2000, 5000)), changes(range(3000))]).to_pylist()
    assert len(whole["linking_hashes"]) == domains.KEPT_HASHES
    assert whole["linking_domains"] == pytest.approx(5000, rel=0.3)
