"""Packs what other machines need: our code, the user's plug-ins and files, and the installed libraries."""

import hashlib
import json
import os
import platform
import re
import sys
import tarfile
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from warcmill.config.settings import Settings
from warcmill.config.sources import Choices
from warcmill.errors import WarcmillError
from warcmill.parse import documents
from warcmill.spark.java import cache_folder
from warcmill.textfiles import on_this_machine

SENT = "sent"

_PLUGIN = re.compile(r"([A-Za-z_]\w*)[\w.]*:[A-Za-z_][\w.]*")
_KEPT = 3
_SUPPLIED_BY_SPARK = {"pyspark", "py4j"}
_NOT_FOR_RUNNING = re.compile(r"^\.\./|/tests/|^pyarrow/(include|src)/")
_AWS_VARIABLES = (
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_REGION",
    "AWS_DEFAULT_REGION",
    "AWS_ENDPOINT_URL",
    "AWS_ENDPOINT_URL_S3",
    "AWS_EC2_METADATA_DISABLED",
)


def pack_code(settings: Settings, folder: Path, files: Mapping[str, Path]) -> Path:
    """warcmill, the user's plug-ins and `files`. The archive's name changes whenever one of them has been edited."""
    places = {place.name: place for place in (Path(__file__).parents[1], *_plugin_places(settings))} | dict(files)
    sources = sorted(file for place in places.values() for file in (place, *place.rglob("*")) if file.is_file())
    stamps = [(file, file.stat().st_mtime_ns) for file in sources if file.suffix != ".pyc"]
    return _packed_once(folder / f"code-{_digest(stamps)}.tar.gz", list(places.items()))


def as_sent(paths: Iterable[str | None]) -> dict[str, Path]:
    """The files of these settings that exist, by the names under which `textfiles.on_this_machine` looks in SENT."""
    found = {SENT + os.path.normpath(path): on_this_machine(path) for path in paths if path}
    return {name: Path(file) for name, file in found.items() if os.path.isfile(file)}


def named_files(settings: Settings) -> dict[str, Path]:
    """All that a driver on another machine needs a copy of, as `as_sent` names them."""
    return as_sent([*settings.rules.files, *settings.task_files, settings.focus.model])


def as_config(choices: Choices) -> tuple[str, list[str]]:
    """The text of a --config file, and further arguments for what TOML cannot say: "back to the default"."""
    pairs = [(name, value) for name, value in choices.items() if value is not None]
    # JSON's strings, numbers and lists are TOML's too.
    text = "".join(f"{json.dumps(name)} = {json.dumps(value, ensure_ascii=False)}\n" for name, value in pairs)
    return text, [f"--set={name}=" for name, value in choices.items() if value is None]


def aws_environment() -> dict[str, str]:
    """What this process has been told about the way to S3."""
    return {name: os.environ[name] for name in _AWS_VARIABLES if name in os.environ}


def pack_libraries(settings: Settings, fallback_folder: Path) -> Path:
    """Packs the installed libraries that warcmill needs, into the cache folder if it can be written."""
    # An export imports tokenizers only for --tokenizer, and does so before its first task.
    needed = {"playwright": settings.renders and find_spec("playwright"), "tokenizers": "tokenizers" in sys.modules}
    libraries = _libraries([name for name, is_needed in needed.items() if is_needed])
    versions = sorted((name, library.version) for name, library in libraries.items())
    stamp = _digest((versions, sys.version, _platform()))
    files = [
        (str(file), Path(str(file.locate())))
        for library in libraries.values()
        for file in library.files or ()
        if not _NOT_FOR_RUNNING.search(str(file))
    ]
    with suppress(OSError):
        return _packed_once(cache_folder() / f"libraries-{stamp}.tar.gz", files)
    return _packed_once(fallback_folder / "libraries.tar.gz", files)


def check_platforms(platforms: set[str]) -> None:
    """Refuses executors on which this machine's compiled libraries would not load."""
    if others := platforms - {_platform()}:
        raise WarcmillError(
            f"Some executors run on {others.pop()}, where the libraries of this {_platform()} machine do not work. "
            "Install this version of warcmill on them, and name its Python in PYSPARK_PYTHON."
        )


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def _platform() -> str:
    return f"{platform.system()} {platform.machine()}"


def _libraries(further: list[str]) -> dict[str, metadata.Distribution]:
    """What warcmill requires or reads documents with, and what that requires in turn."""
    from packaging.requirements import Requirement
    from packaging.utils import canonicalize_name

    found: dict[str, metadata.Distribution] = {}
    waiting, seen = [(name, "") for name in ("warcmill", *documents.installed_libraries(), *further)], set()
    while waiting:
        name, extra = entry = waiting.pop()
        if entry in seen or name in _SUPPLIED_BY_SPARK:
            continue
        seen.add(entry)
        try:
            found[name] = metadata.distribution(name)
        except metadata.PackageNotFoundError:
            raise WarcmillError(
                f"{name} is not installed, so it cannot be sent to the executors. Install it."
            ) from None
        for needed in map(Requirement, found[name].requires or ()):
            if needed.marker is None or needed.marker.evaluate({"extra": extra}):
                waiting += [(canonicalize_name(needed.name), one) for one in ("", *needed.extras)]
    del found["warcmill"]
    return found


def _plugin_places(settings: Settings) -> set[Path]:
    """Each plug-in's module or package. For one that is not installed, also what it imported from beside it."""
    named = {found[1] for text in _strings(settings.model_dump()) if (found := _PLUGIN.fullmatch(text))}
    loaded = {name: place for name in list(sys.modules) if "." not in name and (place := _place(name))}
    plugins = {loaded[name] for name in named - sys.stdlib_module_names if name in loaded}
    folders = {place.parent for place in plugins if not place.parent.name.endswith("-packages")}
    return plugins | {place for name, place in loaded.items() if place.parent in folders and name != "__main__"}


def _place(module_name: str) -> Path | None:
    spec = getattr(sys.modules.get(module_name), "__spec__", None)
    if spec and spec.submodule_search_locations:
        return Path(next(iter(spec.submodule_search_locations)))
    return Path(spec.origin) if spec and spec.has_location else None


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _packed_once(archive: Path, files: list[tuple[str, Path]]) -> Path:
    if not archive.exists():
        archive.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=archive.parent) as folder:  # another driver may be packing the same
            _pack(Path(folder, archive.name), files)
            os.replace(Path(folder, archive.name), archive)
        for old in sorted(archive.parent.glob("libraries-*.tar.gz"), key=os.path.getmtime)[:-_KEPT]:
            old.unlink(missing_ok=True)
    return archive


def _pack(archive: Path, files: Iterable[tuple[str, Path]]) -> None:
    """A tar file keeps the files' times, without which Python would not trust their bytecode."""
    from isal import igzip

    with igzip.open(archive, "wb") as packed, tarfile.open(fileobj=packed, mode="w", dereference=True) as tar:
        for name, path in dict(files).items():
            if path.exists():
                tar.add(path, name)
