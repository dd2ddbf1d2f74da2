"""Reads, checks and writes TOML files of extraction rules. Every message names the file, the rule and the fix."""

import difflib
import re
import tomllib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any, NoReturn

from warcmill.errors import UsageError
from warcmill.items.rules import url_patterns
from warcmill.items.rules.field_types import TYPES
from warcmill.items.rules.model import KINDS, Field, Locator, Rule, fault_in_name, field_type_for, item_type_for

MAX_FIELDS = 100
MAX_LOCATORS = 50

_RULE_KEYS = "name", "url", "type", "each", "min_fields", "fields"
_LOCATOR_KEYS = *KINDS, "attribute", "regex"
_OTHER_WORDS = {"attr": "attribute", "selector": "css", "re": "regex", "pattern": "url", "match": "url"}


def parse_rules(text: str, source: str) -> list[Rule]:
    """Parses and checks a file of extraction rules. `source` names the file in messages."""
    try:
        document = tomllib.loads(text.lstrip("\ufeff").replace("\xa0", " "))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(
            f'{source} is not valid TOML: {error}. Text needs straight quotes, as in name = "h1"; '
            "a regular expression, or a selector with double quotes in it, needs single quotes; "
            "and a field's name with a space or an accent needs quotes too."
        ) from None
    if stray := [key for key in document if key != "rule"]:
        _refuse(source, f"{stray[0]} is outside any rule. Start each with [[rule]], and its fields with [rule.fields]")
    rules: dict[str, Rule] = {}
    for number, table in enumerate(_as_list(document.get("rule", [])), 1):
        rule = _rule(table, source, number)
        if rules.setdefault(rule.name, rule) is not rule:
            _refuse(source, f"two rules are named {rule.name}. Rename one")
    return list(rules.values())


def _rule(table: Any, source: str, number: int) -> Rule:
    if not isinstance(table, dict):
        _refuse(source, "rule is not a table. Start each rule with a line [[rule]]")
    name = _text(table.get("name", f"{source.rpartition('/')[2]} #{number}"), f"{source}, rule {number}", "name")
    where = f"{source}, rule {name if 'name' in table else number}"
    _check_keys(table, _RULE_KEYS, where, " Fields go below [rule.fields].")
    urls = tuple(_text(url, where, "url") for url in _as_list(table.get("url", [])))
    if not urls:
        _refuse(where, 'url is missing. Say which pages it is for, as in url = "shop.example/product/*"')
    for url in urls:
        if fault := url_patterns.fault_in(url):
            _refuse(where, f"the url {url!r} {fault}. Write one such as shop.example/product/*")
    given = table.get("fields")
    if not isinstance(given, dict) or not 0 < len(given) <= MAX_FIELDS:
        _refuse(where, f'it needs from 1 to {MAX_FIELDS} fields. Add [rule.fields], and below it name = "h1"')
    fields = tuple(_field(key, value, where) for key, value in given.items())
    each = _locators(table["each"], f"{where}, each") if "each" in table else ()
    if any(one.kind not in ("css", "xpath") or one.attribute or one.regex for one in each):
        _refuse(where, 'each must select elements. Give only CSS or XPath, as in each = "li.product"')
    least = table.get("min_fields", 1)
    if type(least) is not int or not 1 <= least <= len(fields):
        _refuse(where, f"min_fields is {least!r}. Give a whole number from 1 to {len(fields)}")
    return Rule(name, urls, _text(table.get("type", item_type_for(given)), where, "type"), fields, each, least)


def _field(name: str, value: Any, rule: str) -> Field:
    if fault := fault_in_name(name):
        _refuse(rule, fault)
    where, field_type = f"{rule}, field {name}", field_type_for(name)
    if isinstance(value, dict):
        _check_keys(value, (*_LOCATOR_KEYS, "type", "find"), where)
        value = dict(value)
        field_type = _text(value.pop("type", field_type), where, "type").lower()
        if "find" in value and len(value) > 1:
            _refuse(where, f"{min(value.keys() - {'find'})} stands beside find. Move it into one of find's locators")
        value = value.get("find", value)
    if field_type not in TYPES:
        _refuse(where, f"there is no type {field_type!r}. Use one of {', '.join(TYPES)}")
    return Field(name, field_type, _locators(value, where))


def _locators(value: Any, where: str) -> tuple[Locator, ...]:
    locators = [locator for each in _as_list(value) for locator in _parse_locator(each, where)]
    if not 0 < len(locators) <= MAX_LOCATORS:
        _refuse(where, f'it needs from 1 to {MAX_LOCATORS} locators. Give one such as "span.price"')
    for locator in locators:
        if fault := locator.fault():
            _refuse(where, f"{fault}. Fix it")
    return tuple(locators)


def _parse_locator(table: Any, where: str) -> list[Locator]:
    if not isinstance(table, dict):
        return [Locator.of(_text(table, where, "a locator"))]
    _check_keys(table, _LOCATOR_KEYS, where)
    kinds = [kind for kind in KINDS if kind in table]
    if len(kinds) != 1:
        _refuse(where, f"a locator takes exactly one of {', '.join(KINDS)}. List several as find = [{{...}}, {{...}}]")
    kind = kinds[0]
    extras = {key: _text(table[key], where, key) for key in ("attribute", "regex") if key in table}
    if ("attribute" in extras and kind == "json_ld") or (extras and kind == "url"):
        _refuse(where, f"{kind} takes no {min(extras)}. Remove it")
    if "attribute" in extras and not re.fullmatch(r"[\w:.-]+", extras["attribute"]):
        _refuse(where, f"{extras['attribute']!r} is no attribute. Give its bare name, such as href")
    paths = [_text(path, where, kind) for path in _as_list(table[kind])]
    if kind == "json_ld" and not all("." in path.strip(".") for path in paths):
        _refuse(where, 'json_ld needs a type and its properties, as in json_ld = "Product.offers.price"')
    bare = (Locator.css(path) if kind == "css" else Locator(kind, path) for path in paths)
    return [replace(one, attribute=extras.get("attribute", one.attribute), regex=extras.get("regex")) for one in bare]


def _check_keys(table: dict[str, Any], known: Collection[str], where: str, hint: str = "") -> None:
    for key in table:
        if key not in known:
            near = difflib.get_close_matches(_OTHER_WORDS.get(key, key.lower()), known, 1, 0.7)
            advice = f"Did you mean {near[0]}?" if near else f"The keys are {', '.join(known)}.{hint}"
            raise UsageError(f"{where}: there is no key {key!r}. {advice}")


def _text(value: Any, where: str, what: str) -> str:
    if not isinstance(value, str) or not value.strip():
        _refuse(where, f"{what} is {value!r}. Give text in quotes")
    return value


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _refuse(where: str, message: str) -> NoReturn:
    raise UsageError(f"{where}: {message}.")


_RULE_START = re.compile(r"^(?=[ \t]*\[\[?[ \t]*rule[ \t]*\])", re.MULTILINE)
# Strings come first, so that the # of a selector is not taken for a comment.
_COMMENT = re.compile(r""""(?:[^"\\\n]|\\.)*"|'[^'\n]*'|(#.*)""")


def write_rules(rules: Iterable[Rule]) -> str:
    """Formats rules as TOML that a person can edit."""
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
        before = (head + "".join(blocks)).rstrip()
        return f"{before}\n\n{_written(rule)}" if before else _written(rule)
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
