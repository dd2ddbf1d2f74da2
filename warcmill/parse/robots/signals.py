"""Content-Signal values, in robots.txt or a header: what a site says its pages may be used for."""

import re

_MAX_SIGNALS = 8
_find_signals = re.compile(r"(?<![a-z0-9_-])([a-z][a-z0-9_-]{0,31})[ \t]*=[ \t]*([a-z]{1,16})\b").findall


def parse_signals(text: str) -> str | None:
    """The `name=value` pairs in one spelling, such as `search=yes, ai-train=no`. Of two values, `no` wins."""
    signals: dict[str, str] = {}
    for name, value in _find_signals(text.lower()):
        if signals.get(name) != "no":
            signals[name] = value
    return ", ".join(f"{name}={value}" for name, value in list(signals.items())[:_MAX_SIGNALS]) or None
