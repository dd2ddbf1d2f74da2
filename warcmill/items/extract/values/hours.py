"""Finds and parses opening hours, such as `Tue-Fri 11:30-2:30 and 5:30-10pm, closed Mondays`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import islice
from typing import NamedTuple

from warcmill.items.extract.words import without_accents

WEEK = frozenset(range(7))

# English, German, French, Spanish, Italian, Portuguese and Dutch, in lower case and without accents.
_DAYS = (
    "monday mon mo montag lundi lun lu lunes lunedi segunda seg maandag",
    "tuesday tues tue tu dienstag di mardi mar ma martes martedi terca dinsdag",
    "wednesday weds wed we mittwoch mi mercredi mer me miercoles mie mier mercoledi quarta qua woensdag",
    "thursday thurs thur thu th donnerstag do jeudi jeu je jueves jue ju giovedi gio quinta donderdag",
    "friday fri fr freitag vendredi ven ve viernes vie vi venerdi sexta sex vrijdag",
    "saturday sat sa samstag sonnabend samedi sam sabado sab sabato zaterdag",
    "sunday sun su sonntag sonn so dimanche dim domingo dom domenica zondag",
)
_DAY_NUMBERS = {
    name + plural: day
    for day, names in enumerate(_DAYS)
    for name in names.split()
    for plural in ("", "s" * (len(name) > 4))
}
# "Di" and "Do" are Sunday in French and Spanish, and "L-V" is Spanish for "M-F".
_ROMANCE = re.compile(r"\b(?:lu|ju|je|ve|vi|ferme|cerrado|l ?(?:-|a) ?[jvsd])\b")
_ROMANCE_NUMBERS = _DAY_NUMBERS | {"di": 6, "do": 6} | {letter: day for day, letter in enumerate("lmxjvsd")}
_OTHER_NUMBERS = _DAY_NUMBERS | {"m": 0, "w": 2, "f": 4}


class _Kind(Enum):
    ALWAYS = auto()
    DAYS = auto()
    TIME = auto()
    TO = auto()
    CLOSED = auto()
    EXCEPT = auto()
    AND = auto()
    COMMA = auto()
    STOP = auto()
    WORD = auto()


class _Clock(NamedTuple):
    hour: int
    minute: int
    half: str  # "a", "p", "24" where the spelling shows a 24-hour clock, or ""


class _Token(NamedTuple):
    kind: _Kind
    days: frozenset[int] = frozenset()
    clock: _Clock = _Clock(0, 0, "")


_GROUPS = {"daily": WEEK, "weekdays": frozenset(range(5)), "weekend": frozenset({5, 6})}
_NAMED_TIMES = {"noon": _Clock(12, 0, "p"), "midnight": _Clock(12, 0, "a")}
_MORNING = re.compile(r"(?<=\d) (?:in the morning|de la (?:manana|madrugada))")
_AFTERNOON = re.compile(r"(?<=\d) (?:in the (?:afternoon|evening)|at night|de la (?:tarde|noche))")
_TOKEN = re.compile(
    r"""
    (?P<always> 24\ ?/\ ?7 | 24\ ?h?\ ?(?:/|sur)\ ?24h? | rund\ um\ die\ uhr | (?:a?round\ the\ clock|all\ day)\b
        | (?<![-\d])(?<!-\ )(?<!\ a\ )24[ -]?(?:hours?|hrs?|stunden|horas|heures|ore)\b )
    | (?P<daily> daily | every\ ?day | (?:7|seven)\ days | taglich | tgl\.? | jeden\ tag | tous\ les\ jours | tlj
        | 7\ ?j(?:ours)?\ ?(?:/|sur)\ ?7 | todos\ l?os\ dias | (?:a\ )?diario | tutti\ i\ giorni | dagelijks )
    | (?P<weekdays> week\ ?days? | werktags | wochentags | unter\ der\ woche | en\ semaine | entre\ semana
        | laborables )
    | (?P<weekend> week-?ends? | wochenenden? | fin(?:es)?\ de\ semana )
    | (?P<noon> (?:12\ ?)?(?:noon|midday)\b | (?<!apres-)midi\b | mediodia ) | (?P<midnight> (?:12\ ?)?midnight
        | mitternacht | minuit | medianoche | mezzanotte )
    | (?P<number> \d\d?/\d\d?/\d+ | \d\d?\.\d\d?\.\d{4} | \d{4}-\d\d-\d\d | \d{3}-\d{4}(?<!00)(?<!30) | \d{5,} )
    | (?P<time> (?P<hour>\d\d?) (?:(?:[:.]|\ ?h\ ?|)(?P<minute>[0-5]\d)(?::00)?)? (?!\d)
        (?: \ ?(?P<half>[ap])(?:\.?\ ?m\b\.?|(?<=\d[ap])\b) | (?P<unit>\ ?(?:h|hs|uhr|heures?|horas|uur)\b) )? )
    | (?P<TO> -+ | ~ | (?:to|till?|until|through|thru|bis|au?|al|alle|as|jusqu'a|hasta|tot|t/m)\b )
    | (?P<CLOSED> (?:closed|geschlossen|ruhetage?|ferme(?:e?s|e|ture)?|cerrad[oa]s?|cerramos|descanso|chiuso
        | fechado|gesloten|off)\b )
    | (?P<EXCEPT> (?:except|ausser|sauf|excepto|salvo|menos|tranne|exceto|behalve)\b )
    | (?P<AND> [&+/] | (?:and|und|et|y|e|en)\b | u\. ) | (?P<COMMA> , ) | (?P<STOP> [;|\n•·()] | \.(?=\ ) )
    | (?P<filler> (?:from|von|ab|de|du|des|les?|las?|el|los|on|am|dal|dalle|das|feira|open)\b )
    | (?P<WORD> [^\W\d]+ ) (?P<dot> \. )? | \d+
    """,
    re.VERBOSE,
)


def _tokens(text: str) -> list[_Token]:
    text = _plain(text)
    found = list(_scan(text, _ROMANCE_NUMBERS if _ROMANCE.search(text) else _OTHER_NUMBERS))
    # "We", "so" and "sun" are days only when no ordinary word follows.
    following = [token.kind for token, _ in found[1:]] + [_Kind.STOP]
    return [
        _Token(_Kind.WORD) if is_doubtful and kind is _Kind.WORD else token
        for (token, is_doubtful), kind in zip(found, following, strict=False)
    ]


def _plain(text: str) -> str:
    text = without_accents(text.casefold())
    text = re.sub("[‐-―−]", "-", text).replace("-feira", "").replace("’", "'")
    text = re.sub(r"[^\S\n]+", " ", text)
    return _AFTERNOON.sub("pm", _MORNING.sub("am", text))


def _scan(text: str, day_numbers: dict[str, int]) -> Iterator[tuple[_Token, bool]]:
    for match in _TOKEN.finditer(text):
        name, word = match.lastgroup or "number", match["WORD"]
        if word in day_numbers:
            yield _Token(_Kind.DAYS, frozenset({day_numbers[word]})), len(word) < 3 or word in ("sun", "mon", "mer")
            if match["dot"] and len(word) > 5:
                yield _Token(_Kind.STOP), False
        elif word or name == "number":
            yield _Token(_Kind.WORD), False
            if match["dot"]:
                yield _Token(_Kind.STOP), False
        elif name != "filler":
            yield _token(name, match), False


def _token(name: str, match: re.Match[str]) -> _Token:
    if name in _GROUPS:
        return _Token(_Kind.DAYS, _GROUPS[name])
    if name in _NAMED_TIMES:
        return _Token(_Kind.TIME, clock=_NAMED_TIMES[name])
    if name == "always":
        return _Token(_Kind.ALWAYS)
    if name != "time":
        return _Token(_Kind[name])
    hour = int(match["hour"])
    is_24 = match["unit"] or "h" in match[0] or match["hour"].startswith("0") or hour > 12
    half = match["half"] if match["half"] and hour <= 12 else "24" if is_24 else ""
    return _Token(_Kind.TIME, clock=_Clock(hour, int(match["minute"] or 0), half)) if hour <= 24 else _Token(_Kind.WORD)


DAY_NAMES = "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"
_MAX_TEXT = 2_000

_NOON, _DAY = 12 * 60, 24 * 60
_BREAKS = {_Kind.COMMA: 1, _Kind.STOP: 2}

Span = tuple[int, int]  # minutes since the midnight before it opens
Hours = dict[str, list[str]]


@dataclass
class _Phrase:
    kind: _Kind  # DAYS, TIME, CLOSED or EXCEPT
    pause: int  # the strongest punctuation before it
    days: frozenset[int] = frozenset()
    spans: list[Span] = field(default_factory=list)


def parse_hours(text: str) -> Hours:
    """Parses opening hours by weekday. A closed day has an empty list, and an unmentioned day is left out."""
    phrases = list(_phrases(_tokens(text[:_MAX_TEXT])))
    week: dict[int, list[Span]] = {}
    closed: set[int] = set()
    for days, spans in _statements(phrases):
        if not spans:
            closed |= days
        for day in days:
            # "Daily 9-18, Sunday 10-14" corrects itself, and "lunch 12-14, dinner 19-22" adds up.
            kept = [old for old in week.get(day, []) if all(old[1] <= new[0] or new[1] <= old[0] for new in spans)]
            week[day] = sorted({*kept, *spans})
    return {DAY_NAMES[day]: [] if day in closed else [*map(_written, week[day])] for day in sorted(week)}


def _written(span: Span) -> str:
    start, end = span[0] % _DAY, span[1] % _DAY or _DAY
    return f"{start // 60:02}:{start % 60:02}-{end // 60:02}:{end % 60:02}"


def _phrases(words: list[_Token]) -> Iterator[_Phrase]:
    """Joins the ends of ranges, and the shifts of a day."""
    shifts: _Phrase | None = None
    position = pause = 0
    while position < len(words):
        first, *rest = words[position : position + 3]
        last = rest[1] if [each.kind for each in rest] == [_Kind.TO, first.kind] else None
        position += 3 if last else 1
        if first.kind is _Kind.ALWAYS or (first.kind is _Kind.TIME and last):
            is_new = shifts is None
            shifts = shifts or _Phrase(_Kind.TIME, pause)
            earliest = shifts.spans[-1][1] if shifts.spans else 0
            shifts.spans.append(_span(first.clock, last.clock, earliest) if last else (0, _DAY))
            yield from [shifts] * is_new
            pause = 0
        elif first.kind in (_Kind.DAYS, _Kind.CLOSED, _Kind.EXCEPT):
            yield _Phrase(first.kind, pause, _day_range(first, last))
            shifts, pause = None, 0
        else:
            pause = max(pause, _BREAKS.get(first.kind, 0))


def _day_range(first: _Token, last: _Token | None) -> frozenset[int]:
    if not last or len(first.days) != 1 or len(last.days) != 1:
        return first.days | (last.days if last else frozenset())
    start, end = min(first.days), min(last.days)
    return frozenset((start + step) % 7 for step in range((end - start) % 7 + 1))


def _minutes(clock: _Clock) -> int:
    hour = clock.hour % 12 + 12 * (clock.half == "p") if clock.half in ("a", "p") else clock.hour
    return 60 * hour + clock.minute


def _span(opens: _Clock, closes: _Clock, earliest: int) -> Span:
    """`earliest` is when the shift before it ended."""
    start, end = _minutes(opens), _minutes(closes)
    is_24 = "24" in (opens.half, closes.half)
    if not opens.half and closes.half in ("a", "p"):
        length = (end - start) % _NOON or _NOON
        if length < 120 and 6 <= opens.hour <= 10 and closes.half == "p" and not earliest:
            length += _NOON  # 8-9pm
        start = (end - length) % _DAY
    elif not is_24 and not opens.half and start < _NOON and (start < earliest <= start + _NOON or opens.hour < 5):
        start += _NOON
    # Without a sign of a 24-hour clock, 9-5 ends in the afternoon.
    turn = _DAY if closes.half or opens.hour > 12 else _NOON
    while end <= start:
        end += turn
    return start, end


def _statements(phrases: list[_Phrase]) -> Iterator[tuple[frozenset[int], list[Span]]]:
    """Hours belong to the days before them, or failing that to the days after them, or else to every day."""
    waiting: frozenset[int] = frozenset()
    position = 0
    while position < len(phrases):
        phrase = phrases[position]
        position += 1
        if phrase.kind is _Kind.DAYS:
            waiting |= phrase.days
            continue
        following = _days_that_follow(phrases[position:])
        if phrase.kind is _Kind.EXCEPT:
            after = phrases[position + len(following) :]
            if not waiting and after and after[0].kind is _Kind.TIME and not after[0].pause:
                continue  # "except Sunday 10-2" is a statement like any other.
        elif waiting and not _points_forward(phrase, following):
            yield waiting, phrase.spans
            waiting = frozenset()
            continue
        position += len(following)
        days = frozenset(day for each in following for day in each.days)
        yield days or (WEEK if phrase.spans else days), phrase.spans


def _points_forward(phrase: _Phrase, following: list[_Phrase]) -> bool:
    """As in `Open daily (closed Mondays) 9-5`."""
    return phrase.kind is _Kind.CLOSED and bool(following) and following[0].pause < phrase.pause


def _days_that_follow(phrases: list[_Phrase]) -> list[_Phrase]:
    """In `closed Sun, Sat 10-2` the list of days ends at the comma, since Saturday is closer to its hours."""
    count = next((index for index, each in enumerate(phrases) if each.kind is not _Kind.DAYS), len(phrases))
    if 1 < count < len(phrases):
        cut = max(range(1, count), key=lambda index: phrases[index].pause)
        if phrases[cut].pause > phrases[count].pause or phrases[cut].pause == _BREAKS[_Kind.STOP]:
            return phrases[:cut]
    return phrases[:count]


_MAX_BLOCKS = 20
_MAX_LINES = 40
_MAX_LINE = 400
_LEAD_LINES = 4

_has_digit = re.compile(r"\d").search
find_time_range = re.compile(
    r"(?=\d|[dfmn][aior][dinoy])"  # which spares most places all that follows
    r"(?:(?:\d ?(?:[ap]\.? ?m\.?|h|uhr)|\d[:.h]\d\d|noon|midi)"
    r" ?(?:[-–—]|to|till?|until|bis|à|a|alle|às|tot) ?(?:las )?[\dmn]"
    r"|\d ?(?:[-–—]|to|bis|à|a) ?\d\d?(?:[:.]\d\d| ?(?:[ap]\.?m|h|uhr))"
    r"|\b24(?:/7| ?h)|(?:day|mon|fri)s?:? \d\d? ?[-–] ?\d)",
    re.IGNORECASE,
).search
_SENTENCE_END = re.compile(r"(?<=[a-z]{4}[.!?]) ")
_CUE = re.compile(r"hours|open|öffn|horaire|ouvert|horario|horário|abierto|abrimos|orari|aperto|closed", re.IGNORECASE)


def hours_in(text: str) -> Hours:
    """The fullest opening hours in a long text. Hours for under five days must be introduced as such."""
    blocks = ((parse_hours(block), _CUE.search(lead + block)) for lead, block in islice(_blocks(text), _MAX_BLOCKS))
    weeks = [hours for hours, cue in blocks if any(hours.values()) and (cue or len(hours) >= 5)]
    return max(weeks, key=len, default={})


def _blocks(text: str) -> Iterator[tuple[str, str]]:
    """Runs of lines about days and times, each with the line before it."""
    paragraphs = text.split("\n")
    sentences = (
        part for each in paragraphs for part in (_SENTENCE_END.split(each) if len(each) > _MAX_LINE else [each])
    )
    lines = [line.strip() for line in sentences if 1 < len(line) <= _MAX_LINE]
    end = 0
    for index, line in enumerate(lines):
        if index < end or not (_may_name_a_time(line) and find_time_range(line)):
            continue
        start, floor, end = index, max(end, index - _LEAD_LINES), index + 1
        while start > floor and is_about_hours(lines[start - 1]):
            start -= 1
        while end < min(len(lines), start + _MAX_LINES) and is_about_hours(lines[end]):
            end += 1
        block = "\n".join(lines[start:end])
        names_days = "24/7" in block or any(token.kind is _Kind.DAYS for token in _tokens(block))
        yield "".join(lines[max(start - 1, 0) : start]), block if names_days else ""


def _may_name_a_time(line: str) -> bool:
    """A quick test that most lines of prose fail."""
    return bool(_has_digit(line)) or "noon" in (lower := line.lower()) or "midi" in lower


def is_about_hours(line: str) -> bool:
    """Whether a line consists mostly of days and times."""
    kinds = [token.kind for token in _tokens(line)]
    telling = sum(kind in (_Kind.DAYS, _Kind.CLOSED, _Kind.ALWAYS) for kind in kinds) + 2 * bool(find_time_range(line))
    return kinds.count(_Kind.WORD) <= 2 * telling and (telling > 0 or kinds == [_Kind.TIME, _Kind.TO, _Kind.TIME])
