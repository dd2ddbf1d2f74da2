"""Opening hours in free text, cut into days, times and the words between them."""

import re
from collections.abc import Iterator
from enum import Enum, auto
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


class Kind(Enum):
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


class Clock(NamedTuple):
    hour: int
    minute: int
    half: str  # "a", "p", "24" where the spelling shows a 24-hour clock, or ""


class Token(NamedTuple):
    kind: Kind
    days: frozenset[int] = frozenset()
    clock: Clock = Clock(0, 0, "")


_GROUPS = {"daily": WEEK, "weekdays": frozenset(range(5)), "weekend": frozenset({5, 6})}
_NAMED_TIMES = {"noon": Clock(12, 0, "p"), "midnight": Clock(12, 0, "a")}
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


def tokens(text: str) -> list[Token]:
    text = _plain(text)
    found = list(_tokens(text, _ROMANCE_NUMBERS if _ROMANCE.search(text) else _OTHER_NUMBERS))
    # "We", "so" and "sun" are days only when no ordinary word follows.
    following = [token.kind for token, _ in found[1:]] + [Kind.STOP]
    return [
        Token(Kind.WORD) if is_doubtful and kind is Kind.WORD else token
        for (token, is_doubtful), kind in zip(found, following, strict=False)
    ]


def _plain(text: str) -> str:
    text = without_accents(text.casefold())
    text = re.sub("[‐-―−]", "-", text).replace("-feira", "").replace("’", "'")
    text = re.sub(r"[^\S\n]+", " ", text)
    return _AFTERNOON.sub("pm", _MORNING.sub("am", text))


def _tokens(text: str, day_numbers: dict[str, int]) -> Iterator[tuple[Token, bool]]:
    for match in _TOKEN.finditer(text):
        name, word = match.lastgroup or "number", match["WORD"]
        if word in day_numbers:
            yield Token(Kind.DAYS, frozenset({day_numbers[word]})), len(word) < 3 or word in ("sun", "mon", "mer")
            if match["dot"] and len(word) > 5:
                yield Token(Kind.STOP), False
        elif word or name == "number":
            yield Token(Kind.WORD), False
            if match["dot"]:
                yield Token(Kind.STOP), False
        elif name != "filler":
            yield _token(name, match), False


def _token(name: str, match: re.Match[str]) -> Token:
    if name in _GROUPS:
        return Token(Kind.DAYS, _GROUPS[name])
    if name in _NAMED_TIMES:
        return Token(Kind.TIME, clock=_NAMED_TIMES[name])
    if name == "always":
        return Token(Kind.ALWAYS)
    if name != "time":
        return Token(Kind[name])
    hour = int(match["hour"])
    is_24 = match["unit"] or "h" in match[0] or match["hour"].startswith("0") or hour > 12
    half = match["half"] if match["half"] and hour <= 12 else "24" if is_24 else ""
    return Token(Kind.TIME, clock=Clock(hour, int(match["minute"] or 0), half)) if hour <= 24 else Token(Kind.WORD)
