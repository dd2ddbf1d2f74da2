from pathlib import Path

import pytest

from tests.support.crawling import run_crawl
from tests.support.webs import BRISK, asked
from warcmill.cli.demo import LoopbackWeb, html, links, static_site, text
from warcmill.config import sources

EXAMPLES = Path(__file__).resolve().parents[2] / "examples" / "plugins"
FAULTS = [
    "crash",
    "spin",
    "exit",
    "raise",
    "half-a-character-in-the-title",
    "half-a-character-in-an-anchor",
    "number-for-an-anchor",
]


def test_the_example_rule_and_parser_steer_a_crawl(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    notes = text("# Notes\nRead [the guide](guide) or [print it](guide?view=print).", content_type="text/markdown")
    with LoopbackWeb({"a.test": static_site({"/": notes}, html("a guide"))}) as web:
        stored = run_crawl(tmp_path, web, BRISK | sources.from_file(EXAMPLES / "plugins.toml"))
    assert asked(web, "a.test") == ["/", "/guide"]
    kept_out = stored.urls()[web.url("a.test", "/guide?view=print")]
    assert kept_out["excluded_by"] == "my_plugins:no_print_views: a print view"
    assert (stored.rows("pages")[0]["title"], stored.rows("pages")[0]["language"]) == ("Notes", "eng")
    assert any(b"Read the guide or print it." in body for _, body in stored.records("wet", "conversion"))


@pytest.mark.parametrize("inline", [True, False], ids=["in fetch", "in parse"])
def test_a_parser_that_goes_wrong_costs_only_that_page_its_text(tmp_path, inline):
    names = [*FAULTS, "fine"]
    site = static_site(
        {"/": links(*names)}, lambda request: text(request.target[1:], content_type="application/x-trial")
    )
    choices = {"parse.plugins.application/x-trial": "tests.support.bad_parsers:parse", "parse.timeout": 1}
    with LoopbackWeb({"a.test": site}) as web:
        stored = run_crawl(tmp_path, web, BRISK | choices | {"fetch.parse": inline})
    assert stored.captured().total() == len(names) + 1
    errors = {row["url"].rpartition("/")[2]: row["parse_error"] for row in stored.rows("pages") if row["parse_error"]}
    assert sorted(errors) == sorted(FAULTS)
    assert ("out of time" in errors["spin"], "crashed" in errors["crash"]) == (True, True)
    assert sorted(stored.captured("wet")) == [web.url("a.test"), web.url("a.test", "/fine")]
