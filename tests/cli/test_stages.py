import os
import signal

import pytest

from tests.support.crawling import loopback_choices
from tests.support.inline_cli import command_line
from tests.support.webs import assert_whole, page_visits, tree_site, tree_urls
from warcmill.cli.demo import LoopbackWeb
from warcmill.storage import open_store


@pytest.fixture
def warcmill(capsys, tmp_path):
    return command_line(capsys, tmp_path / "crawl")


@pytest.fixture
def web():
    with LoopbackWeb({"a.test": tree_site(13)}) as web:
        yield web


def on(web):
    return [f"--set={name}={value}" for name, value in loopback_choices(web).items()]


def test_a_limit_holds_for_one_run_and_the_settings_for_all(warcmill, web, tmp_path):
    first = warcmill("crawl", *web.seeds, *on(web), "--delay=0", "--agent=ours", "--max-pages=5", "--json")
    assert (first.json["ending"], first.json["pages"]) == ("max_pages", 5)
    assert "Round 1: 5 pages" in first.err
    second = warcmill("crawl", "--json").json
    assert (second["ending"], second["pages"]) == ("nothing_due", 8)
    assert {visit.headers["user-agent"].partition("/")[0] for visit in web.log} == {"ours"}
    assert_whole(open_store(str(tmp_path / "crawl")), tree_urls(web, 13))


def test_the_stages_one_by_one_and_each_once_too_often(warcmill, web, tmp_path):
    flags = *on(web), "--delay=0", "--set=fetch.parse=false"
    assert warcmill("inject", *web.seeds, *flags, "--json").json["new_urls"] == 1
    for stage, done, idle in (
        ("generate", "1 URL in segment", "Nothing is due. 1 segment must be fetched"),
        ("fetch", "1 page", "No segment waits for fetch."),
        ("parse", "1 page parsed", "No segment waits for parse."),
        ("updatedb", "3 new URLs, 4 in all", "No segment waits for updatedb."),
    ):
        for words in done, idle:
            result = warcmill(stage)
            assert (result.status, result.out[: len(words)]) == (0, words)
    assert_whole(open_store(str(tmp_path / "crawl")), web.seeds)


def test_ctrl_c_stores_what_was_fetched(warcmill, web, tmp_path):
    site = tree_site(500)

    def interrupting(request):
        if request.target == "/p1":
            os.kill(os.getpid(), signal.SIGINT)
        return site(request)

    web.sites["a.test"] = interrupting
    assert warcmill("crawl", *web.seeds, *on(web), "--delay=0.05").status == 130
    assert_whole(open_store(str(tmp_path / "crawl")), [web.url("a.test", visit.target) for visit in page_visits(web)])


def test_a_bad_seed_line_is_reported_and_the_good_ones_go_in(warcmill, tmp_path):
    (tmp_path / "seeds.txt").write_text("a.test\nftp://b.test/\x1b[2J\n")
    result = warcmill("inject", tmp_path / "seeds.txt", "--json")
    assert (result.json["new_urls"], result.json["bad_lines"]) == (1, 1)
    assert "seeds.txt:2:" in result.err
    assert "\x1b[2J" not in result.err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["crawl"], "There is no crawl"),
        (["generate"], "There is no crawl"),
        (["crawl", "seeds.txt"], "neither a file"),
        (["inject", "a.test", "--scope=any"], "--contact"),
        (["inject", "a.test", "--delay=soon"], "in --delay"),
        (["inject", "a.test", "--set=dept=1"], "Did you mean depth?"),
        (["inject", "a.test", "--set=rules.exclude=("], "rules.exclude"),
        (["inject", "a.test", "--config=none.toml"], "none.toml"),
    ],
)
def test_wrong_usage_says_what_to_do_and_starts_no_crawl(warcmill, tmp_path, words, message):
    result = warcmill(*words)
    assert (result.status, result.out) == (2, "")
    assert message in result.err
    assert not (tmp_path / "crawl" / "settings.json").exists()
