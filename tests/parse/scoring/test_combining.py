import json
import os
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.crawling import run_crawl
from warcmill.cli.demo import LoopbackWeb, html, static_site
from warcmill.errors import UsageError
from warcmill.parse.scoring import build_scorer
from warcmill.records import ON_TOPIC

EXAMPLE = Path(__file__).parents[3] / "examples" / "scorer"
MODEL = {"format": "warcmill-topic-1", "bias": -1, "words": {"comet": [9, 3], "cake": [-9, -3]}}
URLS = ["http://a.test/1", "http://a.test/2"]


def plugged(page=len, links=len):
    return build_scorer([], [], None, [SimpleNamespace(page=page, links=links)])


def test_no_focus_needs_no_scorer():
    assert build_scorer([], [], None, []) is None


def test_every_kind_of_focus_must_hold():
    page = build_scorer(["en"], ["tail"], json.dumps(MODEL), []).page
    assert page("", "", "a comet's tail", "eng") >= ON_TOPIC
    for text, language in ("a comet's tail", "deu"), ("a comet", "eng"), ("a cake's tail", "eng"):
        assert page("", "", text, language) < ON_TOPIC


def test_a_scorer_with_no_opinion_leaves_the_order_to_the_others():
    comet, other = build_scorer(["en"], ["comet"], None, []).links(0, URLS, ["comet", "cake"])
    assert comet > other


@settings(derandomize=True, database=None, deadline=None)
@given(st.text(), st.text(), st.floats(0, 1))
def test_scores_stay_between_0_and_1(url, text, relevance):
    scorer = build_scorer(["ja", "de"], ["a b", "語"], json.dumps(MODEL), [])
    scores = [scorer.page(url, text, text, None), *scorer.links(relevance, [url, f"http://{url}"], [text, text])]
    assert len(scores) == 3 and all(0 <= score <= 1 for score in scores)


CHANGES = [{"format": "other"}, {"bias": float("nan")}, {"bias": "1"}, {"words": []}, {"words": {"a": [1]}}]


@pytest.mark.parametrize("text", ["", "[]", "[" * 9999, *(json.dumps(MODEL | c) for c in CHANGES)], ids=range(8))
def test_a_file_that_is_no_model_is_refused(text):
    with pytest.raises(UsageError, match="warcmill train"):
        build_scorer([], [], text, [])


def test_a_plugins_scores_are_clamped():
    scorer = plugged(lambda *_: float("nan"), lambda *_: (7, -1))
    assert (scorer.page("", "", "", None), scorer.links(0, URLS, ["", ""])) == (0, [1, 0])


def test_a_faulty_plugin_is_named():
    with pytest.raises(UsageError, match="scorer len needs the methods"):
        build_scorer([], [], None, [len])
    with pytest.raises(UsageError, match=r"SimpleNamespace failed on the page http://a.test/1 \(TypeError"):
        plugged(page=lambda *_: None).page(URLS[0], "", "", None)
    with pytest.raises(UsageError, match="1 scores for 2 links"):
        plugged(links=lambda *_: [1]).links(0, URLS, ["", ""])


def test_the_example_scorer():
    scorer = build_scorer([], [], None, [runpy.run_path(str(EXAMPLE / "recipes.py"))["Recipes"]()])
    assert scorer.page("", "", "200 g flour, 2 tsp salt, 1 cup water", "eng") >= ON_TOPIC
    assert scorer.page("", "", "It weighs 2 kg.", "eng") < ON_TOPIC
    assert scorer.links(0, URLS, ["How to bake bread", "Contact"]) == [0.9, 0.1]


def test_the_example_scorer_steers_a_crawl(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(EXAMPLE), prepend=os.pathsep)
    monkeypatch.syspath_prepend(EXAMPLE)
    menu = "".join(f'<a href="/{number}">{"A recipe" if number == 5 else "News"}</a>' for number in range(9))
    site = static_site({"/": html(menu), "/5": html("<p>200 g flour, 2 tsp salt, 1 cup water")}, html("<p>News"))
    with LoopbackWeb({"a.test": site}) as web:
        crawl = run_crawl(tmp_path, web, {"focus.plugins": "recipes:Recipes", "max_pages": 2})
    topics = {url: row["topic"] for url, row in crawl.urls().items() if row["topic"] is not None}
    assert topics == {web.url("a.test"): 0, web.url("a.test", "/5"): 0.5}
