"""Settings' values as a user would write them, for `init`, the reference and error messages."""

import json

from pydantic.fields import FieldInfo

from warcmill.config.units import parse_bytes, parse_seconds

_UNITS = {parse_seconds: {"d": 86_400, "h": 3600, "m": 60, "s": 1}, parse_bytes: {"GB": 10**9, "MiB": 1 << 20}}


def example(field: FieldInfo) -> str:
    """Return a valid value for a setting, in TOML: its own example, or else its default."""
    return as_toml(field.examples[0] if field.examples else shown_default(field))


def shown_default(field: FieldInfo) -> object:
    """Return a setting's default, with a unit if it is a time or a size."""
    for constraint in field.metadata:
        for unit, size in _UNITS.get(getattr(constraint, "func", None), {}).items():  # type: ignore[arg-type]
            if field.default and field.default % size == 0:
                return f"{field.default // size:.0f}{unit}"
    return field.default


def as_toml(value: object) -> str:
    """Write a value on one line. For settings, TOML differs from JSON only in the = of a table."""
    return json.dumps(value, separators=(", ", " = "), ensure_ascii=False, default=str)
