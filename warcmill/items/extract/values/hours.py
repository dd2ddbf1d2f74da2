"""Opening hours for each weekday, from text such as `Tue-Fri 11:30-2:30 and 5:30-10pm, closed Mondays`."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from warcmill.items.extract.values.hours_words import WEEK, Clock, Kind, Token, tokens

DAY_NAMES = "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"
_MAX_TEXT = 2_000

_NOON, _DAY = 12 * 60, 24 * 60
_BREAKS = {Kind.COMMA: 1, Kind.STOP: 2}

Span = tuple[int, int]  # minutes since the midnight before it opens
Hours = dict[str, list[str]]


@dataclass
class _Phrase:
    kind: Kind  # DAYS, TIME, CLOSED or EXCEPT
    pause: int  # the strongest punctuation before it
    days: frozenset[int] = frozenset()
    spans: list[Span] = field(default_factory=list)


def parse_hours(text: str) -> Hours:
    """A closed day has an empty list, and a day of which nothing is said is left out."""
    phrases = list(_phrases(tokens(text[:_MAX_TEXT])))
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


def _phrases(words: list[Token]) -> Iterator[_Phrase]:
    """Joins the ends of ranges, and the shifts of a day."""
    shifts: _Phrase | None = None
    position = pause = 0
    while position < len(words):
        first, *rest = words[position : position + 3]
        last = rest[1] if [each.kind for each in rest] == [Kind.TO, first.kind] else None
        position += 3 if last else 1
        if first.kind is Kind.ALWAYS or (first.kind is Kind.TIME and last):
            is_new = shifts is None
            shifts = shifts or _Phrase(Kind.TIME, pause)
            earliest = shifts.spans[-1][1] if shifts.spans else 0
            shifts.spans.append(_span(first.clock, last.clock, earliest) if last else (0, _DAY))
            yield from [shifts] * is_new
            pause = 0
        elif first.kind in (Kind.DAYS, Kind.CLOSED, Kind.EXCEPT):
            yield _Phrase(first.kind, pause, _day_range(first, last))
            shifts, pause = None, 0
        else:
            pause = max(pause, _BREAKS.get(first.kind, 0))


def _day_range(first: Token, last: Token | None) -> frozenset[int]:
    if not last or len(first.days) != 1 or len(last.days) != 1:
        return first.days | (last.days if last else frozenset())
    start, end = min(first.days), min(last.days)
    return frozenset((start + step) % 7 for step in range((end - start) % 7 + 1))


def _minutes(clock: Clock) -> int:
    hour = clock.hour % 12 + 12 * (clock.half == "p") if clock.half in ("a", "p") else clock.hour
    return 60 * hour + clock.minute


def _span(opens: Clock, closes: Clock, earliest: int) -> Span:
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
        if phrase.kind is Kind.DAYS:
            waiting |= phrase.days
            continue
        following = _days_that_follow(phrases[position:])
        if phrase.kind is Kind.EXCEPT:
            if not waiting and _has_hours_next(phrases[position + len(following) :]):
                continue  # "except Sunday 10-2" is a statement like any other.
        elif waiting and not _points_forward(phrase, following):
            yield waiting, phrase.spans
            waiting = frozenset()
            continue
        position += len(following)
        days = frozenset(day for each in following for day in each.days)
        yield days or (WEEK if phrase.spans else days), phrase.spans


def _has_hours_next(phrases: list[_Phrase]) -> bool:
    return bool(phrases) and phrases[0].kind is Kind.TIME and not phrases[0].pause


def _points_forward(phrase: _Phrase, following: list[_Phrase]) -> bool:
    """As in `Open daily (closed Mondays) 9-5`."""
    return phrase.kind is Kind.CLOSED and bool(following) and following[0].pause < phrase.pause


def _days_that_follow(phrases: list[_Phrase]) -> list[_Phrase]:
    """In `closed Sun, Sat 10-2` the list of days ends at the comma, since Saturday is closer to its hours."""
    count = next((index for index, each in enumerate(phrases) if each.kind is not Kind.DAYS), len(phrases))
    if 1 < count < len(phrases):
        cut = max(range(1, count), key=lambda index: phrases[index].pause)
        if phrases[cut].pause > phrases[count].pause or phrases[cut].pause == _BREAKS[Kind.STOP]:
            return phrases[:cut]
    return phrases[:count]
