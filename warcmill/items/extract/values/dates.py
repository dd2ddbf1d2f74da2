"""Dates as pages write them, in the languages whose day names the opening hours know."""

import re
from contextlib import suppress
from datetime import date

from warcmill.items.extract.words import without_accents

_MONTH_NAMES = """
    january januar janner janvier enero gennaio janeiro januari
    february februar fevrier febrero febbraio fevereiro februari
    march marz mars marzo marco maart mrt mrz
    april avril abril aprile
    may mai mayo maggio maio mei
    june juni juin junio giugno junho
    july juli juillet julio luglio julho
    august aout agosto augustus
    september septembre septiembre settembre setembro
    october oktober octobre octubre ottobre outubro
    november novembre noviembre novembro
    december dezember decembre diciembre dicembre dezembro
"""
_MONTHS = {
    name[:length]: number
    for number, line in enumerate(_MONTH_NAMES.strip().splitlines(), 1)
    for name in line.split()
    for length in (3, 4, None)
    if name[:length] != "jui"  # juin or juillet
}
_MONTH = rf"\b(?P<name>{'|'.join(_MONTHS)})\b\.?"
_DAY = r"(?<!\d)(?P<day>\d\d?)(?:st|nd|rd|th|er|o|\.)?"
_YEAR = r"(?P<year>\d{4})(?!\d)"
_FORMS = [
    re.compile(form)
    for form in (
        rf"(?<!\d){_YEAR}(?:[-/.]|年) ?(?P<month>\d\d?)(?:[-/.]|月) ?(?P<day>\d\d?)(?!\d)",
        rf"{_DAY}[ -](?:de |of )?{_MONTH},?[ -](?:del? )?{_YEAR}",
        rf"{_MONTH} {_DAY},? {_YEAR}",
        rf"(?<!\d)(?P<day>\d\d?)(?P<mark>[-/.]) ?(?P<month>\d\d?)(?P=mark) ?{_YEAR}",
    )
]


def read_date(text: str, day_first: bool | None = None) -> str | None:
    """The first date, in ISO form. 01/02/2027 stays as it is written unless `day_first` says what it means."""
    plain = without_accents(text[:500].lower())
    for found in sorted(filter(None, (form.search(plain) for form in _FORMS)), key=lambda each: each.start()):
        parts = found.groupdict()
        day, month = int(parts["day"]), _MONTHS[parts["name"]] if "name" in parts else int(parts["month"])
        if "mark" in parts:
            if day_first is None and parts["mark"] != "." and day != month and max(day, month) <= 12:
                return found[0]
            if day_first is False or (day_first is None and month > 12):
                day, month = month, day
        with suppress(ValueError):
            return date(int(parts["year"]), month, day).isoformat()
    return None
