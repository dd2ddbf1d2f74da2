"""Where settings come from, which source wins, and what of them is saved."""

import difflib
import os
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, get_origin

from pydantic import ValidationError
from pydantic.fields import FieldInfo

from warcmill.config.examples import as_toml, example
from warcmill.config.nutch_names import SETTING_FOR
from warcmill.config.settings import RUN_ONLY, Section, Settings, SiteSettings
from warcmill.errors import UsageError
from warcmill.records import is_credential_header
from warcmill.textfiles import read_text_file
from warcmill.urls import parse_host

# Settings by dotted name, such as {"fetch.checkpoint": "2s"}. None puts a setting back to its default.
Choices = dict[str, Any]


def _fields(section: type[Section], prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    for name, field in section.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, Section):
            yield from _fields(field.annotation, f"{prefix}{name}.")
        else:
            yield prefix + name, field


FIELDS = dict(_fields(Settings))
_TABLES = [name for name, field in FIELDS.items() if get_origin(field.annotation) is dict]
# A site's name holds dots, so its settings are told by how they end. These tables have NAME in its place.
SITE_FIELDS = dict(_fields(SiteSettings, "sites.NAME."))
_OF_A_SITE = re.compile(r"sites\.(?P<site>.+?)\.(?P<setting>headers(?=\.[^.]+$)|[^.]+$)(?P<entry>.*)")
PATH_SETTINGS = (
    *("rules.files", "fetch.ca_file", "focus.model", "signing.key", "sites.NAME.cookies", "sites.NAME.ca_file"),
)
_SECRETS = ("sites.NAME.password", "sites.NAME.token")
_HEADERS = ("fetch.headers", "sites.NAME.headers")
_MAY_HOLD_SECRETS = ("fetch.proxy", "spark.conf", "sites", "sites.NAME.user", *_HEADERS, *_SECRETS)
# Our words for pydantic's types of error, by the whole type or by its first word.
_ADVICE = {
    "value_error": "{error}",
    "literal_error": "write {expected}",
    "greater_than": "it must be above {gt:,.12g}",
    "greater_than_equal": "it must be at least {ge:,.12g}",
    "less_than": "it must be below {lt:,.12g}",
    "less_than_equal": "it must be at most {le:,.12g}",
    "too_short": "the list cannot be empty",
    "too_long": "the list can have at most {max_length} items",
    "bool": "write true or false",
    "float": "write a number",
    "string": "write text in quotes",
    "tuple": "write a list",
    "dict": "write a table of names and values",
}


def from_file(path: Path) -> Choices:
    """Read and check the choices in a TOML file."""
    if path.suffix == ".xml":
        raise UsageError(
            f"{path} is XML, and settings are TOML. `warcmill init --from-nutch {path.parent}` converts Nutch's."
        )
    try:
        # Text that was copied from a web page may hold no-break spaces.
        document = tomllib.loads(read_text_file(path, "configuration file").replace("\xa0", " "))
    except tomllib.TOMLDecodeError as error:
        where = str(error).rpartition("(")[2].rstrip(")")
        raise UsageError(
            f'{path} is not valid TOML {where}. Text needs quotes, as in delay = "2s"; patterns and Windows paths '
            "need single quotes; a key or [section] may appear only once."
        ) from None
    # The file's sites replace the saved ones, or taking a line out would not end what it allowed.
    return checked(({"sites": None} if "sites" in document else {}) | dict(_flatten(document)), str(path), path.parent)


def from_assignments(assignments: Sequence[str]) -> Choices:
    """Read and check the choices of `--set key=value`. Lists and tables are written as in TOML."""
    flat: Choices = {}
    for assignment in assignments:
        name, equals, text = (part.strip() for part in assignment.partition("="))
        if header := re.match(r"(\S*headers\.[\w-]+):", name):  # What follows may be a secret, so it is not shown.
            raise UsageError(f"--set {header[1]} is followed by a colon. Write --set {header[1]}=VALUE.")
        if not equals:
            raise UsageError(f"--set {name} has no value. Write --set {name}=VALUE.")
        try:
            value = tomllib.loads(f"v = {text}")["v"] if text[:1] in ("[", "{", '"', "'") else text or None
        except tomllib.TOMLDecodeError:
            value = text
        flat |= _flatten({name: value})
    return checked(flat, "--set")


def checked(flat: Mapping[str, Any], source: str, folder: Path = Path()) -> Choices:
    """Check choices, and return them with canonical names and absolute paths. An error names `source`."""
    choices = {_known_name(name, source): value for name, value in flat.items()}
    for name, value in choices.items():
        build({name: value}, source)
        if _setting_of(name) == "sites.NAME.cookies" and "=" in (value or "") and not (folder / value).exists():
            raise UsageError(f"{name} in {source} names a file. Put cookies themselves in {name[:-7]}headers.Cookie.")
        if value and _setting_of(name) in PATH_SETTINGS:
            choices[name] = _absolute(value, folder)
    return choices


def layered(*layers: Choices) -> Choices:
    """Merge choices, later layers winning. Resetting a table to its default drops its entries too."""
    choices: Choices = {}
    for layer in layers:
        cleared = tuple(f"{name}." for name in layer if name in _TABLES or name.endswith(".headers"))
        choices = {name: value for name, value in choices.items() if not name.startswith(cleared)} | layer
    return choices


def build(choices: Choices, source: str = "the settings") -> Settings:
    """Turn choices into Settings, or raise a UsageError that shows the right form."""
    nested: dict[str, Any] = {}
    for name, value in choices.items():
        if value is not None:
            *sections, leaf = _path_of(name)
            level = nested
            for section in sections:
                level = level.setdefault(section, {})
            level[leaf] = value
    try:
        return Settings.model_validate(nested)
    except ValidationError as error:
        problem = error.errors()[0]
        path = [part for part in problem["loc"] if isinstance(part, str)]
        name, value = ".".join(path), problem["input"]
        setting = _setting_of(name)
        field = (FIELDS | SITE_FIELDS).get(setting)
        shown = (
            "" if setting in _MAY_HOLD_SECRETS else f" = {repr(value) if isinstance(value, str) else as_toml(value)}"
        )
        advice = _ADVICE.get(problem["type"]) or _ADVICE.get(problem["type"].partition("_")[0], "the form is wrong")
        right = f" Example: {setting} = {example(field)}" if field else ""
        raise UsageError(f"{name}{shown} in {source}: {advice.format_map(problem.get('ctx', {}))}.{right}") from None


def to_save(choices: Choices) -> Choices:
    """Return the choices that are saved with a crawl: no credentials, and none that describe only one run."""
    saved = {
        # An empty secret stays, so that a later run asks for it instead of crawling the login page.
        name: "" if _setting_of(name) in _SECRETS or _is_credential_header(name) else value
        for name, value in choices.items()
        if value is not None
        and name.partition(".")[0] not in RUN_ONLY
        and not (name.startswith("fetch.") and _is_credential_header(name))
    }
    # The proxy itself stays, so that a later run fails at it instead of quietly going round it.
    if "fetch.proxy" in saved:
        saved["fetch.proxy"] = re.sub(r"(?<=://).*@", "", saved["fetch.proxy"])
    return saved


def _is_credential_header(name: str) -> bool:
    return _setting_of(name) in _HEADERS and is_credential_header(_path_of(name)[-1])


def _path_of(name: str) -> list[str]:
    """The keys that lead to a choice in the settings."""
    if match := _OF_A_SITE.fullmatch(name):
        return ["sites", match["site"], match["setting"], *filter(None, [match["entry"][1:]])]
    return name.split(".", 2)


def _setting_of(name: str) -> str:
    """The key in FIELDS or SITE_FIELDS of a choice, which may be one entry of a table."""
    path = _path_of(name)
    return f"sites.NAME.{path[2]}" if path[0] == "sites" and path[2:] else ".".join(path[:2])


def _flatten(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _site_setting(name: str, source: str) -> str:
    match = _OF_A_SITE.fullmatch(re.sub("[\"']", "", name))
    setting = match["setting"].replace("-", "_") if match else ""
    if not match or setting not in SiteSettings.model_fields:
        near = difflib.get_close_matches(setting, SiteSettings.model_fields)
        hint = f"Did you mean {near[0]}?" if near else f"A site takes {', '.join(SiteSettings.model_fields)}."
        raise UsageError(f'{name} in {source} is not a setting of the form sites."wiki.example".delay. {hint}')
    host = parse_host(match["site"].removeprefix("*."))
    if host is None or re.search(r"[^/:]/.|@|:\d+/?$", match["site"]):
        raise UsageError(
            f'A table of sites in {source} is not named by a host. Write [sites."wiki.example"], with no port or path.'
        )
    return f"sites.{host}.{setting}{match['entry']}"


def _known_name(name: str, source: str) -> str:
    if name.startswith("sites."):
        return _site_setting(name, source)
    if any(name.startswith(f"{table}.") for table in _TABLES):
        return name
    spelled = name.replace("-", "_")
    if spelled in FIELDS:
        return spelled
    if ours := SETTING_FOR.get(name):
        raise UsageError(
            f"{name} in {source} is Nutch's name. Use {ours}; docs/guides/nutch.md says how the two differ."
        )
    leaf = spelled.rpartition(".")[2]
    # A key below the wrong [section] is the commonest mistake in TOML, so its own name counts before near spellings.
    near = [known for known in FIELDS if known.rpartition(".")[2] == leaf] or difflib.get_close_matches(spelled, FIELDS)
    hint = f"Did you mean {near[0]}?" if near else "`warcmill init` writes a file that lists them all."
    raise UsageError(f"{name} in {source} is not a setting. {hint}")


def _absolute(value: Any, folder: Path) -> Any:
    if isinstance(value, list):
        return [_absolute(item, folder) for item in value]
    return str((folder / os.path.expanduser(str(value))).absolute())
