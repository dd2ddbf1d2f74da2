"""Splits text into words and punctuation marks.

FineWeb's thresholds were set on the tokens of spaCy's English tokenizer, and a comma that counts as a word moves every
ratio. So this follows spaCy's conventions, without its cost. `python -m benchmarks.quality` compares the outcomes.
"""

import re
from functools import lru_cache

import regex

_QUOTES = "'\"”“`‘´’‚„»«「」『』（）〔〕【】《》〈〉⟦⟧,"
_MARKS = rf"{_QUOTES}…:;!?¿؟¡()\[\]{{}}<>_#*&。？！，、；：～·।،۔؛٪"
_UNITS = "[kcdmnµ]?m|[kcdm]?m[²³]|[kmµ]?g|[kmgt]b|[KMGT]B?|ha|yd|in|ft|t|lb|oz|m/s|km/h|kmh|mph|h?Pa|mbar"
_CURRENCY = r"(?:US|C|A)\$|[$£¥฿﷼₠-₿]"
_opening = regex.compile(rf"\.\.+|{_CURRENCY}|[{_MARKS}§%=—–\p{{So}}]|\+(?![0-9])").match
_closing = regex.compile(
    rf"(?r)(?:\.\.+|['’][sS]|[{_MARKS}—–\p{{So}}]|(?<=[0-9])(?:[+%]|{_CURRENCY}|{_UNITS})"
    rf"|(?<=[0-9\p{{Ll}}\p{{Lo}}%²+|{_MARKS}-]|\p{{Lu}}\p{{Lu}}|°[FCK])\.)"
).match  # (?r) matches from the end
_split_inside = regex.compile(
    rf"(\.\.+|[…\p{{So}}]|(?<=[0-9])[-+*^](?=[-0-9])|(?<=[\p{{Ll}}{_QUOTES}])\.(?=[\p{{Lu}}{_QUOTES}])"
    r"|(?<=\p{L}),(?=\p{L})|(?<=[\p{L}0-9])(?:-{1,3}|——|[–—~:<>=/])(?=\p{L}))"
).split
_is_address = re.compile(r"(?:[\w+.-]{2,}://)?(?:\S+@)?(?:[^\W_][\w-]*\.)+[a-z]{2,}(?::\d+)?(?:[/?#]\S*)?").fullmatch
_contraction = re.compile(
    r"(?i)(ca|could|do|does|did|had|has|have|is|are|was|were|ai|wo|would|should|must|need|might)(n['’]?t)"
    r"|(i|you|he|she|it|we|they|who|what|there|that|how|[cw]ould|should|must|might)(['’](?:m|d|ll|re|ve))"
    r"|(can)(not)|(gon)(na)|(got)(ta)"
).fullmatch
_is_abbreviation = re.compile(
    r"(?:[a-z]|[ap]\.m|[eE]\.g|[iI]\.e|vs|[cC]o|Corp|Inc|Ltd|Bros|Mrs?|Ms|Dr|Prof|Ph\.D|Jr|St|Mt|Gen|Gov|Rep|Rev|Sen"
    r"|Jan|Feb|Mar|Apr|Ju[nl]|Aug|Sept?|Oct|Nov|Dec|Calif|Fla|Mass|Wash)\."
).fullmatch
_KEPT_WHOLE = frozenset(("'s", "’s", "and/or", "):", ":)", "''"))
_LONGEST_TAKEN_APART = 300  # Marks come off one at a time, so the work grows with the square of the length.

_has_word_character = regex.compile(
    r"[^!-/:-@\[-`{-~\p{Cc}\p{Sentence_Terminal}«»´–—’“”„…►━∶、〈-」【】（），：；％～]"
).search
_is_terminal = regex.compile(r"\p{Sentence_Terminal}").fullmatch
_is_punctuation = regex.compile(r"\p{P}+").fullmatch


def tokens_of(text: str) -> list[str]:
    """The words and punctuation marks of a text."""
    return [token for run in text.split() for token in _tokens_of_run(run)]


def is_word(token: str) -> bool:
    """Whether a token is more than punctuation."""
    return token.isalnum() or bool(_has_word_character(token))


def ends_sentence(text: str) -> bool:
    """Whether the last character is a full stop, a question mark or the like, in any script."""
    return bool(_is_terminal(text[-1:]))


def sentence_count(line: str) -> int:
    """A sentence begins at the start, and at the first word after each mark that ends one."""
    count, has_ended = 1, False
    for token in tokens_of(line):
        if len(token) == 1 and ends_sentence(token):
            has_ended = True
        elif has_ended and not _is_punctuation(token):
            count, has_ended = count + 1, False
    return count


def _tokens_of_run(run: str) -> tuple[str, ...]:
    return (run,) if len(run) > _LONGEST_TAKEN_APART else _taken_apart(run)


@lru_cache(maxsize=1 << 16)
def _taken_apart(run: str) -> tuple[str, ...]:
    """Takes the marks off both ends of a run without spaces, and then splits what is left."""
    before: list[str] = []
    after: list[str] = []
    while run and not run.isalpha() and not _is_abbreviation(run) and run not in _KEPT_WHOLE:
        if mark := _opening(run):
            before.append(mark[0])
            run = run[mark.end() :]
        elif mark := _closing(run):
            after.append(mark[0])
            run = run[: mark.start()]
        else:
            break
    if contraction := _contraction(run):
        inner = contraction.groups()
    else:
        inner = (run,) if run.isalpha() or run in _KEPT_WHOLE or _is_address(run) else _split_inside(run)
    return (*before, *filter(None, inner), *reversed(after))
