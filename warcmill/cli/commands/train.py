"""train: a topic model for a focused crawl, from example pages."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from warcmill.cli.options import Json, Verbose, option
from warcmill.cli.output import counted, out, show_json, show_warning
from warcmill.errors import UsageError
from warcmill.textfiles import decode_text, read_text_file

_USAGE = "--on PATH... --off PATH..."
TYPER_SETTINGS = {"context_settings": {"ignore_unknown_options": True}, "options_metavar": f"{_USAGE} [OPTIONS]"}
_MAX_FILES = 20_000  # of each kind
_MAX_BYTES = 1 << 20  # read from each
_PAGE_SUFFIXES = (".html", ".htm", ".xhtml")
# What "Save page as" leaves beside a page.
_ASSET_SUFFIXES = (".css", ".js", ".mjs", ".map", ".json", ".svg")
_MIN_GOOD_SCORE = 0.7


def train(
    arguments: Annotated[list[str] | None, typer.Argument(metavar="PATH", hidden=True)] = None,
    model: Annotated[Path, option("FILE", "The model to write.", "--out")] = Path("topic.json"),
    as_json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Learn a topic from example pages, for a focused crawl.

    After --on name pages that are on the topic, and after --off pages that are not: HTML or text files, a page to
    a file, or folders of them.
    """
    from warcmill.parse.scoring import training

    on, off = map(_files, _split(arguments or []))
    _check_replaceable(model)
    training.require_scikit_learn()
    result = training.train(_read(on), _read(off))
    _save(model, result.classifier.to_json())
    if min(result.precision, result.recall) < _MIN_GOOD_SCORE:
        show_warning("The model often errs on pages that it has not seen. Give more examples, or clearer ones.")
    if as_json:
        show_json({"model": model} | {name: getattr(result, name) for name in ("on", "off", "precision", "recall")})
        return
    out.print(f"Learnt from {result.on:,} pages on topic and {result.off:,} off topic.")
    out.print(f"Held out ({training.FOLDS} folds): precision {result.precision:.2f}, recall {result.recall:.2f}.")
    out.print(f"Wrote {model}. Crawl with --set focus.model={model}")


def _split(arguments: list[str]) -> list[list[Path]]:
    """Split the paths at --on and --off. Typer has no option with many values, which a shell's * needs."""
    groups: dict[str, list[Path]] = {"--on": [], "--off": []}
    group = None
    for argument in arguments:
        option, _, value = argument.partition("=")
        if option in groups:
            group = groups[option]
            group += [Path(value)] if value else []
        elif group is None or argument.startswith("--") or not argument:
            raise UsageError(f"Unexpected {argument!r}. Write: warcmill train {_USAGE} --out topic.json")
        else:
            group.append(Path(argument))
    if not all(groups.values()):
        raise UsageError(f"Examples of both kinds are needed. Write: warcmill train {_USAGE} --out topic.json")
    return list(groups.values())


def _files(paths: list[Path]) -> list[Path]:
    files = list(islice((file for path in paths for file in _walk(path)), _MAX_FILES + 1))
    if len(files) > _MAX_FILES:
        raise UsageError(f"There are over {_MAX_FILES:,} examples of one kind. Name fewer: some hundreds will do.")
    return files


def _walk(path: Path) -> Iterator[Path]:
    if os.path.isfile(path):
        yield path
    elif not os.path.isdir(path):
        raise UsageError(f"There is no file or folder {path}. Check the path.")
    for folder, subfolders, names in os.walk(path):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        files = (Path(folder, name) for name in sorted(names) if not name.startswith("."))
        yield from (file for file in files if file.suffix.lower() not in _ASSET_SUFFIXES and os.path.isfile(file))


def _read(files: list[Path]) -> Iterator[set[str]]:
    skipped = []
    for file in files:
        if words := _words_in(file):
            yield words
        else:
            skipped.append(file)
    if skipped:
        show_warning(f"Skipped {counted(len(skipped), 'file')} with no HTML or text, such as {skipped[0]}.")


def _words_in(path: Path) -> set[str]:
    from warcmill.parse import is_html, parse_html, sniff_type
    from warcmill.parse.scoring.classifier import page_words

    try:
        with path.open("rb") as file:
            body = file.read(_MAX_BYTES)
    except OSError as error:
        raise UsageError(f"Cannot read the example {path}: {error.strerror}. Fix it or move it away.") from None
    mime = sniff_type("text/html" if path.suffix.lower() in _PAGE_SUFFIXES else None, body)
    if is_html(mime):
        page = parse_html(body, None)
        return page_words(page.title, page.text)
    return page_words("", decode_text(body)) if mime == "text/plain" else set()


def _check_replaceable(model: Path) -> None:
    """Refuse to overwrite anything but a model, so that a typo such as `--out pages/*` destroys no page."""
    from warcmill.parse.scoring.classifier import Classifier

    if os.path.exists(model) and not (os.path.isfile(model) and os.path.getsize(model) == 0):
        try:
            Classifier.from_json(read_text_file(model, "model") if os.path.isfile(model) else "")
        except UsageError:
            raise UsageError(f"{model} exists and is not a topic model. Name another file with --out.") from None


def _save(model: Path, text: str) -> None:
    """Write the model and rename it into place, so that a full disk leaves the earlier model whole."""
    partial = model.with_name(f".{model.name}.{os.getpid()}")
    try:
        model.parent.mkdir(parents=True, exist_ok=True)
        partial.write_text(text, encoding="utf-8")
        partial.replace(model)
    except OSError as error:
        with suppress(OSError):
            partial.unlink()
        raise UsageError(f"Cannot write {model}: {error.strerror}. Name another file with --out.") from None
