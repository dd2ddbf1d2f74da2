"""init: a first configuration file and seed list."""

import textwrap
from collections import defaultdict
from pathlib import Path
from typing import Annotated

from warcmill.cli.options import Json, Verbose, argument, option
from warcmill.cli.output import command_line, say, show_json
from warcmill.errors import UsageError
from warcmill.textfiles import printable

_SEEDS = """\
# One URL or host name to a line. Text after a # is a comment.
# https://example.com/
"""
_OPENING = """\
## warcmill crawl seeds.txt --config warcmill.toml --dir crawl
##
## To change a setting, take the # off its line. The values shown are the defaults, or examples where none is set.
## A bare number is seconds or bytes, and units such as "10m" and "5MiB" work. Write patterns in 'single quotes'.
"""


def init(
    folder: Annotated[Path | None, argument("[FOLDER]", "Where to write them. Default: here.")] = None,
    as_json: Json = False,
    verbose: Verbose = False,
    from_nutch: Annotated[
        Path | None, option("CONF", "Take the settings, URL filters and normalisers from Nutch's conf folder.")
    ] = None,
) -> None:
    """Write a commented warcmill.toml and a seeds.txt. Files that exist are left alone."""
    folder = folder or Path()
    texts, left_out = {"warcmill.toml": configuration(), "seeds.txt": _SEEDS}, list[str]()
    if from_nutch:
        converted, left_out = _from_nutch(from_nutch, folder)
        texts |= converted
    files = {folder / name: text for name, text in texts.items()}
    written = [str(path) for path, text in files.items() if _create(path, text)]
    config, seeds, *_ = paths = list(map(str, files))
    if as_json:
        report = {"written": written, "kept": [path for path in paths if path not in written]}
        show_json(report | ({"left_out": left_out} if from_nutch else {}))
        return
    for line in ["Not carried over:", *(f"  {line}" for line in left_out)] if left_out else ():
        say(line)
    for path in paths:
        say(f"Wrote {path}" if path in written else f"Kept {path}, which was there already")
    say(f"Put your URLs in {seeds}, then run:")
    say(f"  {command_line('crawl', seeds, '--config', config, '--dir', str(folder / 'crawl'))}")


def _from_nutch(location: Path, folder: Path) -> tuple[dict[str, str], list[str]]:
    """Return the text of each file by name, and what was left out."""
    from warcmill.config.examples import as_toml
    from warcmill.config.from_nutch import convert

    if (folder / "warcmill.toml").exists():
        raise UsageError(f"{folder / 'warcmill.toml'} exists, and would be left as it is. Name another folder.")
    found = convert(location)
    # Under a name of their own, since `folder` may be Nutch's, whose files of these names can have another form.
    files = {f"nutch-rules/{name}": text for name, text in found.files.items()}
    choices = found.choices | ({"rules.files": list(files)} if files else {})
    lines = [
        _OPENING.partition("\n")[0],
        "## Made from Nutch's configuration. `warcmill init` elsewhere lists every setting.",
        "",
    ]
    lines += [
        f"{name} = {as_toml(value)}" for name, value in sorted(choices.items(), key=lambda one: ("." in one[0], one[0]))
    ]
    lines += (
        ["", "## Not carried over:", *(f"## - {printable(line)}" for line in found.left_out)] if found.left_out else []
    )
    return {"warcmill.toml": "\n".join([*lines, ""]), **files}, found.left_out


def configuration() -> str:
    """Return the text of a warcmill.toml. It is made from the settings' own descriptions, so it cannot go stale."""
    from warcmill.config.examples import as_toml, example, shown_default
    from warcmill.config.sources import FIELDS, PATH_SETTINGS, SITE_FIELDS

    sections = defaultdict(list)
    for name, field in FIELDS.items():
        if name == "sites":
            continue
        section, _, key = name.rpartition(".")
        about = textwrap.fill(field.description or "", 116, initial_indent="## ", subsequent_indent="## ")
        # An example that names a file would not work, so it stays a comment when one # is taken off.
        comment = (
            "##" if field.default is None and name in (*PATH_SETTINGS, "render.browser", "signing.directory") else "#"
        )
        value = example(field) if field.default is None else as_toml(shown_default(field))
        sections[section].append(f"{about}\n{comment} {key} = {value}\n")
    parts = [_OPENING, *sections.pop("")]
    for section, entries in sections.items():
        parts += [f"[{section}]\n", *entries]
    # All comments still when one # is taken off, since the name is only an example.
    parts.append(f'## {FIELDS["sites"].description}\n## [sites."wiki.example"]\n')
    for name, field in SITE_FIELDS.items():
        parts.append(f"## {field.description}\n## {name.rpartition('.')[2]} = {example(field)}\n")
    return "\n".join(parts)


def _create(path: Path, text: str) -> bool:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        if isinstance(error, FileExistsError) and path.parent.is_dir():
            return False
        raise UsageError(f"Cannot write {path}: {error.strerror}. Name a folder that you may write in.") from None
    return True
