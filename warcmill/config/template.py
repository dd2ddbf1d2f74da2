"""The files that `init` writes. The settings' own descriptions make the configuration, so it cannot go stale."""

import json
import textwrap
from collections import defaultdict

from pydantic.fields import FieldInfo

from warcmill.config.sources import FIELDS
from warcmill.config.units import parse_bytes, parse_seconds

SEEDS = """\
# One URL or host name to a line. Text after a # is a comment.
# https://example.com/
"""
_OPENING = """\
## warcmill crawl seeds.txt --config warcmill.toml --dir crawl
##
## To change a setting, take the # off its line. The values shown are the defaults, or examples where none is set.
## A bare number is seconds or bytes, and units such as "10m" and "5MiB" work. Write patterns in 'single quotes'.
"""
_EXAMPLES = {
    "ip_delay": "0.2s",
    "contact": "https://example.com/about-our-crawler",
    "rounds": 10,
    "max_pages": 10_000,
    "max_time": "1h",
    "generate.max_urls": 100_000,
    "generate.max_per_host": 100,
    "generate.max_per_domain": 2000,
    "generate.partitions": 8,
    "generate.sampling_seed": "first draw",
    "fetch.proxy": "http://proxy.example:3128",
    "s3.endpoint": "http://localhost:9000",
    "spark.master": "local[4]",
}
_UNITS = {parse_seconds: {"d": 86_400, "h": 3600, "m": 60, "s": 1}, parse_bytes: {"GB": 10**9, "MiB": 1 << 20}}


def configuration() -> str:
    sections = defaultdict(list)
    for name, field in FIELDS.items():
        sections[name.rpartition(".")[0]].append(_entry(name, field))
    parts = [_OPENING, *sections.pop("")]
    for section, entries in sections.items():
        parts += [f"[{section}]\n", *entries]
    return "\n".join(parts)


def _entry(name: str, field: FieldInfo) -> str:
    lines = textwrap.wrap(field.description or "", 116, initial_indent="## ", subsequent_indent="## ")
    key, value = name.rpartition(".")[2], _EXAMPLES.get(name) if field.default is None else shown_default(field)
    # No made-up value would work for one that names a file.
    lines.append(f"## {key} = ..." if value is None else f"# {key} = {json.dumps(value)}")
    return "".join(f"{line}\n" for line in lines)


def shown_default(field: FieldInfo) -> object:
    for constraint in field.metadata:
        for unit, size in _UNITS.get(getattr(constraint, "func", None), {}).items():  # type: ignore[arg-type]
            if field.default and field.default % size == 0:
                return f"{field.default // size:.0f}{unit}"
    return field.default
