"""What makes an export ready to use: quality presets, URL globs, masks, tokens, Markdown and chunks."""

import json
import sys
from hashlib import sha256

import pyarrow.parquet as pq
import pytest
from tokenizers import Tokenizer, Truncation, models, pre_tokenizers

from tests.support.crawling import run_crawl
from tests.support.inline_cli import command_line
from tests.support.library import GERMAN, article
from tests.support.prose import GOOD_TEXT
from warcmill.cli.demo import LoopbackWeb, html, static_site
from warcmill.parse.content import PAGE_TYPES
from warcmill.parse.quality import Signals

GOOD, LINES = GOOD_TEXT.replace("\n", "<p>"), GOOD_TEXT.splitlines()
CONTACT = "Write to ann@port.example or call +44 20 7946 0958. The server is 8.8.8.8, and the router is 192.168.0.1."
GUIDE = f"""<title>Boats</title><meta name="author" content="Ann Lee">
<meta property="article:published_time" content="2026-03-01T09:00:00Z">
<article><h1>Boats</h1><p>{LINES[0]} <a href="/news/good">See the news</a> for more of that.
<h2 id="crew">Crew</h2><p>{LINES[1]}<p>{LINES[2]}<p>{LINES[3]}
<h3 id="first mate">Mate, ann@port.example</h3><p>{LINES[4]}</article>"""
PAGES = {
    "/guide": html(GUIDE),
    "/news/good": article("Good", GOOD),
    "/news/template": article("Template", f"{GOOD} Dear {{name}}, welcome."),
    "/de/hafen": article("Hafen", GERMAN),
    "/contact": article("Ask ann@port.example", f"{CONTACT}<p>{LINES[0]}"),
}


@pytest.fixture(scope="module")
def crawl(tmp_path_factory):
    folder = tmp_path_factory.mktemp("crawl")
    with LoopbackWeb({"a.test": static_site(PAGES)}) as web:
        run_crawl(folder, web, seeds=[web.url("a.test", path) for path in PAGES])
    return folder


@pytest.fixture
def export(crawl, capsys, tmp_path):
    return lambda *flags: command_line(capsys, crawl)("export", tmp_path / "out", "--overwrite", *flags)


@pytest.fixture
def rows(tmp_path):
    return lambda: pq.read_table(tmp_path / "out/data").to_pylist()


@pytest.fixture
def tokenizer(tmp_path):
    """A token for each run between spaces, and a model's limit on length."""
    words = Tokenizer(models.WordLevel({"?": 0}, unk_token="?"))
    words.pre_tokenizer, words.truncation = pre_tokenizers.WhitespaceSplit(), Truncation(max_length=8)
    words.save(str(tmp_path / "tokenizer.json"))
    return tmp_path / "tokenizer.json"


def by_name(rows):
    return {row["url"].rpartition("/")[2]: row for row in rows}


def test_a_preset_counts_its_reasons_and_leaves_other_languages_alone(export, rows, tmp_path):
    result = export("--quality", "fineweb", "--json")
    assert (result.json["dropped"], result.json["unjudged"]) == ({"few_words": 1, "curly_bracket": 1}, 1)
    assert "--language en" in result.err
    assert "kept unchecked: 1" in (tmp_path / "out/README.md").read_text()
    assert {name: row["quality"] for name, row in by_name(rows()).items()} == {
        "good": "fineweb",
        "guide": "fineweb",
        "hafen": None,
    }
    result = export("--quality", "gopher", "--language", "en", "--json")
    assert (result.json["dropped"], result.err.count("unchecked")) == ({"language": 1, "few_words": 1}, 0)


def test_signals_are_columns_on_request_and_drop_nothing(export, rows):
    assert export("--quality-signals", "--json").json["dropped"] == {}
    template = by_name(rows())["template"]
    assert set(Signals._fields) < set(template)
    assert (template["curly_bracket"], template["words"]) == (True, len(template["text"].split()))
    export()
    assert set(Signals._fields).isdisjoint(rows()[0])


def test_url_globs(export, rows):
    card = export("--include-url", "/news/*", "--include-url", "/contact", "--exclude-url", "*/template", "--json").json
    assert (set(by_name(rows())), card["dropped"]) == ({"good", "contact"}, {"url": 3})


def test_no_column_keeps_what_was_masked(export, rows):
    export("--mask-pii")
    contact = by_name(rows())["contact"]
    assert "Write to [EMAIL] or call [PHONE]. The server is [IP], and the router is 192.168.0.1." in contact["text"]
    assert "ann@" not in json.dumps(contact)
    assert contact["content_hash"] == sha256(contact["text"].encode()).hexdigest()


def test_tokens_are_counted_past_the_models_limit(export, rows, tokenizer):
    card = export("--tokenizer", tokenizer.parent, "--json").json
    assert [row["tokens"] for row in rows()] == [len(row["text"].split()) for row in rows()]
    assert card["tokens"] == sum(row["tokens"] for row in rows()) > 200


def test_markdown_with_and_without_links(export, rows):
    export("--text", "markdown", "--include-url", "/guide")
    [guide] = rows()
    assert guide["text"].startswith("# Boats\n\n")
    assert f"[See the news]({guide['url'].replace('guide', 'news/good')})" in guide["text"]
    export("--text", "markdown", "--include-url", "/guide", "--no-links")
    assert "out. See the news for more" in rows()[0]["text"]


@pytest.mark.parametrize("text", ["main", "full"])
def test_type_author_and_day(export, rows, text):
    export("--text", text)
    guide = by_name(rows())["guide"]
    assert (guide["author"], guide["published"], guide["page_type"] in PAGE_TYPES) == ("Ann Lee", "2026-03-01", True)


@pytest.mark.parametrize("staged", [[], ["--no-duplicates"]])
def test_chunks_know_their_place(export, rows, staged):
    flags = "--text", "markdown", "--include-url", "/guide", "--mask-pii", "--json", *staged
    export(*flags)
    [whole] = rows()
    card = export(*flags, "--chunk", 200).json
    assert "\n\n".join(row["text"] for row in rows()) == whole["text"]
    assert [(row["headings"], row["chunk_url"].removeprefix(whole["url"])) for row in rows()] == [
        (["Boats"], ""),
        (["Boats", "Crew"], "#crew"),
        (["Boats", "Crew"], "#crew"),
        (["Boats", "Crew", "Mate, [EMAIL]"], "#first%20mate"),
    ]
    assert [row["chunk_id"] for row in rows()] == [f"{whole['document_id']}-{number}" for number in range(4)]
    assert (card["documents"], card["chunks"], rows()[0]["content_hash"]) == (1, 4, whole["content_hash"])


@pytest.mark.parametrize("text", ["main", "full"])
def test_chunks_in_tokens_lose_no_word(export, rows, tokenizer, text):
    whole = export("--text", text, "--tokenizer", tokenizer, "--json").json
    assert export("--text", text, "--tokenizer", tokenizer, "--chunk", 16, "--json").json["tokens"] == whole["tokens"]
    assert max(row["tokens"] for row in rows()) == 16


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--tokenizer", "missing.json"], "Name a tokenizer.json"),
        (["--include-url", "^/docs/"], "--include-url: '^/docs/' is not a glob"),
        (["--since", "last-month"], "neither a finished export nor a time"),
        (["--since", "2999-01-01"], "in the future"),
        (["--no-links"], "Add --text markdown"),
        (["--chunk", "0"], "--chunk"),
        (["--items", "--mask-pii"], "for text"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(export, tmp_path, flags, words):
    result = export(*flags)
    assert (result.status, (tmp_path / "out").exists()) == (2, False)
    assert words in " ".join(result.err.split())


def test_without_the_extra_the_error_names_it(export, tokenizer, monkeypatch):
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    assert "pip install" in " ".join(export("--tokenizer", tokenizer).err.split())
