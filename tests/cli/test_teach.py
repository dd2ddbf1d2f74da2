import shutil
from itertools import pairwise
from types import SimpleNamespace

import pytest

from tests.support.crawling import loopback_flags, run_crawl
from tests.support.reporting import json_of, warcmill
from tests.support.taught_shop import PRODUCTS, detail, site
from warcmill.cli.demo import LoopbackWeb
from warcmill.items.rules import parse_rules

MACHINE, KETTLE = PRODUCTS[:2]


@pytest.fixture(scope="module")
def crawled(tmp_path_factory):
    """Its site is gone, so that a page can come only from the archive."""
    folder = tmp_path_factory.mktemp("taught")
    with LoopbackWeb({"shop.test": site()}) as web:
        run_crawl(folder, web, seeds=[web.url("shop.test")])
        return SimpleNamespace(folder=folder, url=web.url("shop.test").rstrip("/"))


@pytest.fixture
def crawl(crawled, tmp_path):
    return shutil.copytree(crawled.folder, tmp_path / "crawl")


@pytest.fixture
def saved(tmp_path):
    paths = [tmp_path / f"{number}.html" for number in range(2)]
    for path, product in zip(paths, PRODUCTS, strict=False):
        path.write_text(detail(product), encoding="utf-8")
    return paths


def test_teaching_a_crawl_twice_makes_one_rule_that_inspect_applies(crawled, crawl, saved):
    shown = warcmill("teach", crawled.url + MACHINE.path, "price=1299", "--dir", crawl).out
    assert all(product.price in shown for product in PRODUCTS)
    report = json_of("teach", crawled.url + KETTLE.path, "name=copper kettle", "mark=KT/77", "--dir", crawl)
    assert [str(path) for path in (crawl / "extraction-rules").iterdir()] == report["saved"]
    others = {tuple(page["items"][0][name] for name in ("price", "mark")) for page in report["rules"][0]["others"]}
    assert others == {(product.price, product.sku) for product in PRODUCTS if product != KETTLE}
    item = json_of("inspect", saved[0], "--url", crawled.url + MACHINE.path, "--dir", crawl)["items"][0]
    assert (item["mark"], item["currency"], item["methods"]["price"]) == ("EM-1001", "EUR", "rule")


def test_an_address_and_field_names_as_a_spreadsheet_has_them(crawled, crawl):
    address = crawled.url.removeprefix("http://") + KETTLE.path
    report = json_of("teach", address, "Name=copper kettle", f"Price={KETTLE.price}", "Our mark=KT/77", "--dir", crawl)
    assert list(report["rules"][0]["fields"]) == ["name", "price", "our_mark"]
    assert parse_rules(report["toml"], "taught")[0].type == "product"


def test_with_no_values_fields_are_proposed_once(crawled, crawl):
    first, second = (json_of("teach", f"{crawled.url}/category/coffee", "--dir", crawl) for _ in range(2))
    assert [item["price"] for item in first["rules"][0]["examples"][0]["items"]] == [p.price for p in PRODUCTS[:4]]
    assert first["saved"] == second["saved"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_printed_rule_is_a_file_that_can_be_added_to(saved, tmp_path, encoding):
    printed, file = warcmill("teach", saved[0], "price=1.299,00").out, tmp_path / "rules.toml"
    file.write_text(f"# Mine – keep.\n{printed}", encoding=encoding, newline="\r\n")
    assert json_of("inspect", saved[1], "--rules", file)["items"][0]["price"] == "49.90"
    assert warcmill("teach", saved[0], "sku:text=EM-1001", saved[1], "sku=KT/77", "--rules", file).status == 0
    text = file.read_text(encoding="utf-8")
    (rule,) = parse_rules(text, "rules.toml")
    assert (rule.urls, [field.name for field in rule.fields], text[:14]) == (("*",), ["price", "sku"], "# Mine – keep.")


def test_inspect_says_why_a_rule_gave_nothing(saved, tmp_path):
    file = tmp_path / "rules.toml"
    file.write_text('[[rule]]\nname = "old"\nurl = "a.test/*"\nfields.price = "#gone"')
    assert "No rule is for this URL. Say where" in warcmill("inspect", saved[0], "--rules", file).err
    assert "The rule old is for" in warcmill("inspect", saved[0], "--rules", file, "--url", "a.test/1").err


def test_live_pages_are_fetched_with_the_delay_between_them():
    with LoopbackWeb({"shop.test": site()}) as web:
        words = [web.url("shop.test", MACHINE.path), "price=1299", web.url("shop.test", KETTLE.path), "price=49.9"]
        report = json_of("teach", *words, "--delay", "0.2", "--pattern", "shop.test", *loopback_flags(web))
        assert [visit.target for visit in web.log] == ["/robots.txt", MACHINE.path, KETTLE.path]
        assert all(later.start - earlier.end >= 0.2 for earlier, later in pairwise(web.log))
        assert report["rules"][0]["url"] == ["shop.test"]
        lost = warcmill("teach", web.url("shop.test", "/lost"), "a=b", "--delay", "0", *loopback_flags(web))
        assert (lost.status, "answered 404" in lost.err) == (1, True)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["price=1", "PAGE"], "comes before any page"),
        (["PAGE", "name=Espresso", "Machine"], "Quote a value with spaces"),
        (["PAGE", "price=1298"], "The nearest text is '1.299,00 €'"),
        (["PAGE", "price=1299", "PAGE"], "has no values"),
        (["PAGE", "price=1299", "--pattern", "^a"], "only * is special"),
        (["PAGE", "price=120", "price=49.9", "--detail"], "only a listing can"),
        (["PAGE", "price=1299", "--url", "a.test", "--url", "b.test"], "once for each file"),
        (["missing.html", "price=1"], "Cannot read missing.html"),
    ],
)
def test_a_mistake_saves_nothing(saved, tmp_path, words, message):
    result = warcmill("teach", *(saved[0] if word == "PAGE" else word for word in words), "--rules", tmp_path / "r")
    assert (result.status, message in result.err, (tmp_path / "r").exists()) == (2, True, False)


def test_a_rules_file_with_a_mistake_is_left_as_it_is(saved):
    before = saved[1].read_bytes()
    result = warcmill("teach", saved[0], "price=1299", "--rules", saved[1])
    assert (result.status, "is not valid TOML" in result.err, saved[1].read_bytes()) == (2, True, before)
