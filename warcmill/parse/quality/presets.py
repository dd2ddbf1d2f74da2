"""The published quality rules, as limits on signals. Their order and thresholds are those of datatrove's filters."""

import math
from typing import Literal, NamedTuple

from warcmill.parse.quality.signals import ENOUGH_SENTENCES, Signals

Preset = Literal["gopher", "fineweb"]


class Rule(NamedTuple):
    """The range in which a signal must lie, and the reason that is given when it does not."""

    reason: str
    signal: str
    meaning: str
    least: float = 0
    most: float = math.inf


def _at_most(reason: str, signal: str, most: float, what: str) -> Rule:
    return Rule(reason, signal, f"Over {most:.0%} of {what}", most=most)


# Rae et al. 2021, "Scaling Language Models: Methods, Analysis & Insights from Training Gopher"
_GOPHER = (
    _at_most("repeated_paragraphs", "duplicate_paragraphs", 0.3, "its paragraphs are repeats"),
    _at_most("repeated_paragraph_text", "duplicate_paragraph_chars", 0.2, "its text is in repeated paragraphs"),
    _at_most("repeated_lines", "duplicate_lines", 0.3, "its lines are repeats"),
    _at_most("repeated_line_text", "duplicate_line_chars", 0.2, "its text is in repeated lines"),
    *(
        _at_most(f"top_{size}gram", f"top_{size}gram_chars", most, f"its text is one phrase of {size} words")
        for size, most in {2: 0.2, 3: 0.18, 4: 0.16}.items()
    ),
    *(
        _at_most(f"repeated_{size}grams", f"duplicate_{size}gram_chars", most, f"its text repeats runs of {size} words")
        for size, most in {5: 0.15, 6: 0.14, 7: 0.13, 8: 0.12, 9: 0.11, 10: 0.1}.items()
    ),
    Rule("few_words", "words", "Fewer than 50 words", least=50),
    Rule("many_words", "words", "More than 100,000 words", most=100_000),
    Rule("short_words", "mean_word_length", "Its words average under 3 characters", least=3),
    Rule("long_words", "mean_word_length", "Its words average over 10 characters", most=10),
    Rule("hashes", "hashes_per_word", "More than one # to ten words", most=0.1),
    Rule("ellipses", "ellipses_per_word", "More than one ellipsis to ten words", most=0.1),
    _at_most("bullet_lines", "bullet_lines", 0.9, "its lines start with a bullet"),
    _at_most("ellipsis_lines", "ellipsis_lines", 0.3, "its lines end in an ellipsis"),
    Rule("few_letters", "alphabetic_words", "Under 80% of its words and marks have a letter", least=0.8),
    Rule("few_stop_words", "stop_words", "Fewer than two of eight common English words", least=2),
)
# Raffel et al. 2020, "Exploring the Limits of Transfer Learning with a Unified Text-to-Text Transformer"
_C4 = (
    Rule("lorem_ipsum", "lorem_ipsum", "Has the filler lorem ipsum", most=0),
    Rule("curly_bracket", "curly_bracket", "Has a curly bracket, as source code does", most=0),
    Rule("few_sentences", "few_sentences", f"Fewer than {ENOUGH_SENTENCES} sentences", most=0),
)
# Penedo et al. 2024, "The FineWeb Datasets: Decanting the Web for the Finest Text Data at Scale"
_FINEWEB = (
    Rule("unpunctuated_lines", "punctuated_prose_lines", "Under 12% of its lines end a sentence", least=0.12),
    _at_most("short_lines", "short_prose_lines", 0.67, "its lines are short"),
    _at_most("repeated_prose", "duplicate_prose_chars", 0.01, "its prose is in repeated lines"),
    Rule("list_like", "prose_lines_per_word", "More than three line breaks to ten words", most=0.3),
)
PRESETS: dict[Preset, tuple[Rule, ...]] = {"gopher": _GOPHER, "fineweb": (*_GOPHER, *_C4, *_FINEWEB)}


def can_judge(language: str | None) -> bool:
    """The thresholds are for English. A text in no known language, such as a table of numbers, is held to them too."""
    return language in ("eng", None)


def broken_rule(preset: Preset, signals: Signals) -> Rule | None:
    """The first rule of the preset that a text breaks."""
    return next(
        (rule for rule in PRESETS[preset] if not rule.least <= getattr(signals, rule.signal) <= rule.most), None
    )
