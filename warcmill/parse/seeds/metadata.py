"""Nutch's `key=value` fields after a seed."""

import re

from warcmill.parse.seeds.seed import Seed

_MAX_SCORE = 1e30
_MAX_INTERVAL = 2**31 - 1
# Before three digits, a comma could as well mark thousands.
_DECIMAL_COMMA = re.compile(r",(?=\d\d?$)")
_is_number = re.compile(r"\+?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?", re.ASCII).fullmatch


def add_field(seed: Seed, key: str, value: str) -> str | None:
    """Stores one field in the seed, or says why it cannot."""
    value_with_point = _DECIMAL_COMMA.sub(".", value)
    number = float(value_with_point) if len(value) < 64 and _is_number(value_with_point) else -1
    match key.lower():
        case "nutch.score":
            if not 0 <= number <= _MAX_SCORE:
                return f"{key} must be a number such as 2.5, and not negative"
            seed.score = number
        case "nutch.fetchinterval" | "nutch.fetchinterval.fixed" as name:
            if not 1 <= number <= _MAX_INTERVAL or number % 1:
                return f"{key} must be whole seconds, from 1 to {_MAX_INTERVAL}"
            is_fixed = name.endswith("fixed")
            if is_fixed or not seed.fixed_interval:
                seed.interval, seed.fixed_interval = int(number), is_fixed
        case _:
            seed.metadata[key] = value
    return None
