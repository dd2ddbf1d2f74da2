import gzip
import json

import pytest

from tests.support.prose import GOOD_TEXT
from warcmill.parse.quality import broken_rule, measure
from warcmill.parse.quality.words import sentence_count, tokens_of

LINES = GOOD_TEXT.splitlines()


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ('"Don\'t," said Dr. Lee (U.S.).', '" Do n\'t , " said Dr. Lee ( U.S. ) .'),
        ("It's a well-known 10km run: $5.50, or 3-4%...", "It 's a well - known 10 km run : $ 5.50 , or 3 - 4 % ..."),
        ("See https://a.org/b-c, and/or e.g. in/out.", "See https://a.org/b-c , and/or e.g. in / out ."),
    ],
)
def test_words_are_split_as_spacy_splits_them(text, tokens):
    assert tokens_of(text) == tokens.split()


def test_sentences_end_at_marks_but_not_at_abbreviations():
    assert sentence_count('Dr. Lee asked: "Why?" Nobody knew. It cost 3.50 in all.') == 3


def test_signals():
    signals = measure("the cat and the dog\n- the cat sat...\nthe cat and the dog")
    assert (signals.words, signals.stop_words, signals.mean_word_length) == (13, 2, 3)
    assert signals.duplicate_lines == signals.bullet_lines == signals.ellipsis_lines == 1 / 3
    assert (signals.top_2gram_chars, signals.duplicate_5gram_chars) == (3 * 7 / 56, 15 / 56)


@pytest.mark.parametrize("text", ["", "\n\n", "...", "\ud800", "(" * 100_000, "a " * 20_000], ids=len)
def test_what_is_hardly_text_is_measured_and_fails(text):
    assert broken_rule("gopher", measure(text))


@pytest.mark.parametrize(
    ("text", "gopher", "fineweb"),
    [
        (GOOD_TEXT, None, None),
        ("\n".join(LINES[:2]), "few_words", "few_words"),
        (f"{GOOD_TEXT}\n{GOOD_TEXT}", "repeated_lines", "repeated_lines"),
        ("\n".join(f"- {line}" for line in LINES), "bullet_lines", "bullet_lines"),
        (f"{GOOD_TEXT} {' '.join(map(str, range(100, 140)))}", "few_letters", "few_letters"),
        (f"{GOOD_TEXT} Lorem ipsum dolor.", None, "lorem_ipsum"),
        (f"{GOOD_TEXT} Write {{name}} there.", None, "curly_bracket"),
        (f"{GOOD_TEXT}\nEnable JavaScript for {{name}}.", None, None),
        (GOOD_TEXT.replace(".", ""), None, "unpunctuated_lines"),
        (" ".join(LINES).replace(".", ""), None, "few_sentences"),
        (f"{GOOD_TEXT}\nRead more here.\nRead more here.", None, "repeated_prose"),
    ],
    ids=lambda value: str(value)[-18:],
)
def test_the_first_broken_rule_is_the_reason(text, gopher, fineweb):
    rules = (broken_rule(preset, measure(text)) for preset in ("gopher", "fineweb"))
    assert [rule and rule.reason for rule in rules] == [gopher, fineweb]


def test_given_the_same_words_datatrove_decides_the_same(shared_sets, monkeypatch):
    """spaCy is too heavy for the suite. `benchmarks.quality` compares with datatrove's own words."""
    from datatrove.pipeline import filters

    from benchmarks.quality import datatrove_keeps, warcmill_keeps

    for module in filters.gopher_quality_filter, filters.gopher_repetition_filter, filters.fineweb_quality_filter:
        monkeypatch.setattr(module, "split_into_words", lambda text, _: tokens_of(text))
    monkeypatch.setattr(filters.c4_filters, "split_into_sentences", lambda line, _: [line] * sentence_count(line))
    pages = json.loads(gzip.decompress((shared_sets / "wcxb/ground-truth.json.gz").read_bytes())).values()
    texts = [text for page in pages if 0 < len(text := page["main_content"] or "") < 3000][:120]
    verdicts = list(map(warcmill_keeps, texts))
    assert verdicts == list(map(datatrove_keeps, texts))
    assert len({tuple(verdict.values()) for verdict in verdicts}) == 3
