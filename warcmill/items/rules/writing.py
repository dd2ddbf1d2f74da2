"""Rules as TOML that a person can read and edit."""

import re
from collections.abc import Iterable, Sequence

from warcmill.errors import UsageError
from warcmill.items.rules.locators import Locator
from warcmill.items.rules.model import Rule
from warcmill.items.rules.reading import parse_rules

_RULE_START = re.compile(r"^(?=[ \t]*\[\[?[ \t]*rule[ \t]*\])", re.MULTILINE)
# Strings come first, so that the # of a selector is not taken for a comment.
_COMMENT = re.compile(r""""(?:[^"\\\n]|\\.)*"|'[^'\n]*'|(#.*)""")


def write_rules(rules: Iterable[Rule]) -> str:
    return "\n".join(map(_written, rules))


def with_rule(text: str, source: str, rule: Rule) -> str:
    """A file's text, with `rule` added or in the place of its namesake, whose comments move to its top."""
    rules = parse_rules(text, source)
    names = [each.name for each in rules]
    head, *blocks = _RULE_START.split(text)
    blocks = [re.sub(r"^\s*\[\s*rule\s*\]", "[[rule]]", block) for block in blocks]
    if len(blocks) != len(rules):
        raise UsageError(f"{source} cannot be added to as it is laid out. Start each rule with a line [[rule]].")
    if rule.name not in names:
        return "\n".join(
            [*filter(None, [(head + "".join(blocks)).rstrip() + "\n" * bool(text.strip())]), _written(rule)]
        )
    place = names.index(rule.name)
    body, after = _without_closing_comments(blocks[place])
    blocks[place] = _written(rule, list(filter(None, _COMMENT.findall(body)))) + after
    return head + "".join(blocks)


def _without_closing_comments(block: str) -> tuple[str, str]:
    """They introduce the next rule."""
    lines = block.splitlines(keepends=True)
    end = max(number for number, line in enumerate(lines, 1) if line.strip()[:1] not in ("", "#"))
    return "".join(lines[:end]), "".join(lines[end:])


def _written(rule: Rule, comments: Sequence[str] = ()) -> str:
    lines = ["[[rule]]", *comments, f"name = {_quoted(rule.name)}"]
    lines += [f"url = {_listed(list(map(_quoted, rule.urls)))}", f"type = {_quoted(rule.type)}"]
    if rule.each:
        lines.append(f"each = {_listed(list(map(_locator, rule.each)))}")
    if rule.min_fields > 1:
        lines.append(f"min_fields = {rule.min_fields}")
    for field in rule.fields:
        key = field.name if field.name.isascii() else _quoted(field.name)
        lines += ["", f"[rule.fields.{key}]", f"type = {_quoted(field.type)}"]
        lines.append(f"find = {_listed(list(map(_locator, field.locators)))}")
    return "\n".join(lines) + "\n"


def _locator(locator: Locator) -> str:
    if Locator.of(locator.path) == locator:
        return _quoted(locator.path)
    keys = {locator.kind: locator.path, "attribute": locator.attribute, "regex": locator.regex}
    return "{ " + ", ".join(f"{key} = {_quoted(value)}" for key, value in keys.items() if value) + " }"


def _listed(values: list[str]) -> str:
    return values[0] if len(values) == 1 else "[\n" + "".join(f"  {value},\n" for value in values) + "]"


def _quoted(text: str) -> str:
    """What is not printable is escaped, since it may come from a page and go to a terminal."""
    if text.isprintable() and "'" not in text and re.search(r'["\\]', text):
        return f"'{text}'"
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + "".join(letter if letter.isprintable() else f"\\U{ord(letter):08x}" for letter in escaped) + '"'
