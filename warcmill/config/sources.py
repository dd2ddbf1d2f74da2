"""Where settings come from, which source wins, and what of them is saved."""

import difflib
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, get_origin

from pydantic import ValidationError
from pydantic.fields import FieldInfo

from warcmill.config.nutch_names import SETTING_FOR
from warcmill.config.settings import RUN_ONLY, Section, Settings
from warcmill.errors import UsageError
from warcmill.records import is_credential_header
from warcmill.textfiles import read_text_file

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
PATH_SETTINGS = ("rules.files", "fetch.ca_file", "focus.model")


def from_file(path: Path) -> Choices:
    """A no-break space, which copying from a page brings along, counts as a space."""
    if path.suffix == ".xml":
        raise UsageError(
            f"{path} is XML, and settings are TOML. docs/guides/nutch.md has our name for each of Nutch's."
        )
    try:
        document = tomllib.loads(read_text_file(path, "configuration file").replace("\xa0", " "))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(
            f'{path} is not valid TOML: {error}. Text needs quotes, as in delay = "2s"; '
            "patterns and Windows paths need single quotes."
        ) from None
    return checked(dict(_flatten(document)), str(path), path.parent)


def from_assignments(assignments: Sequence[str]) -> Choices:
    """The choices of `--set key=value`. Lists and tables are written as in TOML."""
    flat: Choices = {}
    for assignment in assignments:
        name, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise UsageError(f"--set {name} has no value. Write --set {name}=VALUE.")
        try:
            value = tomllib.loads(f"v = {text}")["v"] if text[:1] in ("[", "{", '"', "'") else text or None
        except tomllib.TOMLDecodeError:
            value = text
        flat |= _flatten({name: value})
    return checked(flat, "--set")


def checked(flat: Mapping[str, Any], source: str, folder: Path = Path()) -> Choices:
    """`flat` under the settings' own names and with absolute paths, or an error that names `source`."""
    choices = {_known_name(name, source): value for name, value in flat.items()}
    build(choices, source)
    for name in PATH_SETTINGS:
        if value := choices.get(name):
            choices[name] = _absolute(value, folder)
    return choices


def layered(*layers: Choices) -> Choices:
    """Later layers win. Putting a table back to its default drops its entries too."""
    choices: Choices = {}
    for layer in layers:
        cleared = tuple(f"{name}." for name in _TABLES if name in layer)
        choices = {name: value for name, value in choices.items() if not name.startswith(cleared)} | layer
    return choices


def build(choices: Choices, source: str = "the settings") -> Settings:
    nested: dict[str, Any] = {}
    for name, value in choices.items():
        if value is not None:
            *sections, leaf = name.split(".", 2)
            level = nested
            for section in sections:
                level = level.setdefault(section, {})
            level[leaf] = value
    try:
        return Settings.model_validate(nested)
    except ValidationError as error:
        problem = error.errors()[0]
        name = ".".join(part for part in problem["loc"] if isinstance(part, str))
        shown = "" if name.startswith(("fetch.proxy", "fetch.headers", "spark.conf")) else f" = {problem['input']!r}"
        raise UsageError(f"{name}{shown} in {source}: {problem['msg'].removeprefix('Value error, ')}.") from None


def to_save(choices: Choices) -> Choices:
    """What describes the crawl, without credentials."""
    saved = {
        name: value
        for name, value in choices.items()
        if value is not None
        and name.partition(".")[0] not in RUN_ONLY
        and not (name.startswith("fetch.headers.") and is_credential_header(name.removeprefix("fetch.headers.")))
    }
    # The proxy itself stays, so that a later run fails at it instead of quietly going round it.
    if "fetch.proxy" in saved:
        saved["fetch.proxy"] = re.sub(r"(?<=://).*@", "", saved["fetch.proxy"])
    return saved


def _flatten(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _known_name(name: str, source: str) -> str:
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
    # A key below the wrong [section] is the commonest slip in TOML, so its own name counts before near spellings.
    near = [known for known in FIELDS if known.rpartition(".")[2] == leaf] or difflib.get_close_matches(spelled, FIELDS)
    mend = f"Did you mean {near[0]}?" if near else "`warcmill init` writes a file that lists them all."
    raise UsageError(f"{name} in {source} is not a setting. {mend}")


def _absolute(value: Any, folder: Path) -> Any:
    if isinstance(value, list):
        return [_absolute(item, folder) for item in value]
    return str((folder / Path(str(value)).expanduser()).absolute())
