"""Capacities, sizes and counts in a product's name, in one unit for each dimension."""

import math
import re
from collections.abc import Mapping
from typing import NamedTuple

_INCH = 25.4
# Spellings, and how many of the dimension's base unit each stands for.
_UNITS: dict[str, Mapping[str, float]] = {
    "storage": {"mb mo": 0.001, "gb go gig gigabyte": 1, "tb to terabyte": 1000},
    "length": {"mm": 1, "cm": 10, "m meter metre": 1000, '" in inch inches zoll pouce pulgada pollici': _INCH}
    | {"ft foot feet": 304.8},
    "mass": {"mg": 0.001, "g gr gram gramm gramme": 1, "kg kilo kilogram": 1000, "oz ounce": 28.35, "lb pound": 453.6},
    "volume": {"ml millilitre milliliter": 1, "cl": 10, "l lt ltr litre liter litro": 1000, "floz": 29.57}
    | {"qt quart": 946.4, "gal gallon": 3785},
    "power": {"w watt": 1, "kw": 1000},
    "voltage": {"v volt": 1},
    "charge": {"mah": 1, "ah": 1000},
    "frequency": {"hz": 1, "mhz": 1e6, "ghz": 1e9},
    "speed": {"rpm u/min tr/min spin": 1},
    "torque": {"nm": 1},
    "pressure": {"bar": 1},
    "pixels": {"mp megapixel": 1},
    "time": {"h hr hour std stunden": 1},
    "share": {"% percent": 1},
    "cores": {"core kern": 1},
    "count": {
        "pack pk pc piece count ct stuck stk er-pack erpack teilig tlg unidades capsule kapseln pod tablet tab bag "
        "teabag roll sheet can bottle wash washes pair cup": 1
    },
}
_UNIT = {
    spelling: (dimension, factor)
    for dimension, units in _UNITS.items()
    for spellings, factor in units.items()
    for spelling in spellings.split()
}
_IMPERIAL = {_INCH, 304.8, 28.35, 453.6, 29.57, 946.4, 3785}
_NUMBER = r"\d{1,3}(?:[.,]\d{3})(?![\d.,])|\d{1,2}/\d{1,2}|\d{1,6}(?:[.,]\d{1,3})?"
_SPELLINGS = "|".join(sorted(_UNIT, key=len, reverse=True))
_MEASURE = re.compile(rf"(?<![\w.,])({_NUMBER})[ -]?({_SPELLINGS})(?:(?<=[a-z]{{2}})s)?(?![a-z\d])")
# Mobile networks, processors, and "iPhone 15 in blue".
_LOOKALIKE = re.compile(r"[45]g|(?!\d*[05]00|\d*[27]50)\d{4,5}[ghlv]|\d+ in|\d\d+ to")
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"''|[”“″]|′′", '"'),
        (r"fl\.? ?oz", "floz"),
        (r"\b(\d)[ -]?in[ -]?(\d)\b", r", \1in\2function ,"),
        (r"\b(\d+) to\b(?= \d)", r"\1"),
        (r"\b(\d{1,2}) ?(?:gb)? ?[/+] ?(\d{2,4} ?gb|\d ?tb)", r"\1gb \2"),
        (r"\b(?:up to )?\d[\d,.]* ?[mg]b(?:/s|ps)\b", ","),
        (r"\b(\d{1,3}) ?- ?(\d{2,3} ?mm)", r"\1mm \2"),
        (r"\b(\d{2,3}) ?x ?(\d{2,3} ?[cm]m)", r"\1cm \2"),
        (r"\b(?:pack|set|box|case|lot|paquete) (?:of|de) (\d+)|\b(\d+)er[ -]?(?:pack|set)\b", r"\1\2 pack"),
        (r"\b(\d{1,3}) ?x ?(?=\d[\d.,]* ?(?:[mc]?l|k?g|(?:fl)?oz|ah)\b)", r"\1 pack "),
        (r"(?:(?<=\d[gl])|(?<=[mc]l)|(?<=\d [gl])) ?x ?(\d{1,3})\b|(?<= )x(\d{1,3})$", r" \1\2 pack"),
        (r"\b(\d{1,3}) (?:tea|coffee|dishwasher|laundry) (bags|pods|capsules|tablets)", r"\1 \2"),
        (r"\b(?:twin|double|doppel)[ -]?pack\b", "2 pack"),
    ]
]


class Measure(NamedTuple):
    """A quantity in a product's name, in the base unit of its dimension."""

    dimension: str
    amount: float
    is_imperial: bool

    def equals(self, other: "Measure") -> bool:
        """Whether two measures agree, allowing for rounded conversions and a terabyte of 1,024 gigabytes."""
        if self.is_imperial and other.is_imperial and (size := self.nominal_size()) and size == other.nominal_size():
            return self.amount == other.amount or (int(size) > 9 and int(size) * _INCH in (self.amount, other.amount))
        slack = 0.025 if self.is_imperial != other.is_imperial or self.dimension == "storage" else 0.001
        return self.dimension == other.dimension and math.isclose(self.amount, other.amount, rel_tol=slack)

    def nominal_size(self) -> str:
        """A length in whole inches, since a laptop of 13.6 inches is sold as a 13. Empty for other measures."""
        return str(int(self.amount / _INCH + 0.001)) if self.is_imperial and self.dimension == "length" else ""


def take_measures(name: str) -> tuple[frozenset[Measure], str]:
    """The measures in a lower-case name, and the name with a comma in the place of each."""
    for pattern, replacement in _REWRITES:
        name = pattern.sub(replacement, name)
    measures = set()

    def take(found: re.Match[str]) -> str:
        dimension, factor = _UNIT[found[2]]
        if _LOOKALIKE.fullmatch(found[0]):
            return found[0]
        measures.add(Measure(dimension, _amount(found[1], factor) * factor, factor in _IMPERIAL))
        return " , "

    rest = _MEASURE.sub(take, name)
    return frozenset(measures - {Measure("count", 1, False)}), rest


def _amount(number: str, factor: float) -> float:
    if "/" in number:
        above, below = number.split("/")
        return int(above) / max(int(below), 1)
    is_grouped = factor <= 1 and re.fullmatch(r"[1-9]\d*[.,]\d{3}", number)  # 1.500 W, but 1.500 kg
    return float(re.sub("[.,]", "" if is_grouped else ".", number))


def unmatched(ones: frozenset[Measure], others: frozenset[Measure]) -> set[str]:
    """The dimensions in which the first set has a measure that the second lacks."""
    return {one.dimension for one in ones - others if not any(map(one.equals, others))}
