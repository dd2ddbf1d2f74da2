import random
import subprocess
import sys

import pytest

from tests.support.applications import PROSE
from tests.support.inline_cli import command_line
from warcmill.fetch.render.rules import looks_like_a_shell

SCRIPT = '<script src="/app.js"></script>'


@pytest.mark.parametrize(
    "markup",
    [
        f"<title>{PROSE}</title><noscript>{PROSE}</noscript><p>Loading…</p>{SCRIPT}",
        f"<STYLE>{PROSE}</STYLE><!-- <p>{PROSE} --><SCRIPT type=module>let a = '<p>{PROSE}'</SCRIPT>",
        f'<nav>{PROSE}</nav><div class="x" id="root">\n</div>{SCRIPT}',
        f"<app-root></app-root><svg/><footer>{PROSE}</footer>{SCRIPT}",
    ],
)
def test_shells(markup):
    assert looks_like_a_shell(markup.encode())


@pytest.mark.parametrize(
    "markup",
    [
        "<p>Short, and with no script",
        '<script type="application/ld+json">{}</script>',
        f"<!-- {SCRIPT} -->",
        f"{SCRIPT}<p>{PROSE}",
        f'{SCRIPT}<div id="root"><p>{PROSE}</div>',
        f'{SCRIPT}<div id="app"></div>{PROSE * 10}',
    ],
)
def test_pages_that_need_no_browser(markup):
    assert not looks_like_a_shell(markup.encode())


def test_any_markup_gets_an_answer_and_much_text_before_it_always_says_no():
    pieces, draw = (
        [b"<", b">", b"<!--", b"-->", b"<script", b"</script", b"<svg", b"/", b" id=app", b"\xff"],
        random.Random(1),
    )
    for _ in range(2000):
        body = b"".join(draw.choices(pieces, k=draw.randrange(12)))
        assert not looks_like_a_shell(body) or b"<script" in body
        assert not looks_like_a_shell(PROSE.encode() * 10 + body)


@pytest.mark.parametrize(
    ("setting", "words"),
    [("render.browser=/no/such/chromium", "render.browser names"), ("render.urls=(", "not a regular expression")],
)
def test_a_crawl_that_could_not_render_does_not_start(capsys, tmp_path, setting, words):
    pytest.importorskip("playwright")
    result = command_line(capsys, tmp_path)("crawl", "http://127.0.0.1:9/", "--render", "--set", setting)
    assert (result.status, words in result.err) == (2, True)
    assert not (tmp_path / "crawldb").exists()


def test_a_missing_extra_is_named(monkeypatch, capsys, tmp_path):
    monkeypatch.setattr("warcmill.fetch.render.installation.find_spec", lambda _: None)
    result = command_line(capsys, tmp_path)("crawl", "http://127.0.0.1:9/", "--render")
    assert (result.status, "pip install playwright" in result.err) == (2, True)


def test_a_crawl_that_does_not_render_imports_none_of_it():
    code = "import sys, warcmill.jobs.crawl; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert [name for name in loaded if name.startswith(("playwright", "warcmill.fetch.render"))] == []
