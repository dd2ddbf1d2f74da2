"""init and doctor: before the first crawl."""

from pathlib import Path
from typing import Annotated

import typer

from warcmill.cli.options import Json, Options, settings_command
from warcmill.errors import UsageError

_STYLES = {"ok": "green", "warning": "yellow", "failed": "bold red"}


def init(
    folder: Annotated[Path, typer.Argument(metavar="[FOLDER]", help="Default: this one.", show_default=False)] = Path(),
    as_json: Json = False,
) -> None:
    """Write a commented warcmill.toml and a seeds.txt. Files that exist are left alone."""
    from warcmill.cli.output import command_line, say, show_json
    from warcmill.config import template

    files = {folder / "warcmill.toml": template.configuration(), folder / "seeds.txt": template.SEEDS}
    written = [str(path) for path, text in files.items() if _create(path, text)]
    config, seeds = paths = list(map(str, files))
    if as_json:
        show_json({"written": written, "kept": [path for path in paths if path not in written]})
        return
    for path in paths:
        say(f"Wrote {path}" if path in written else f"Kept {path}, which was there already")
    say(f"Put your URLs in {seeds}, then run:")
    say(f"  {command_line('crawl', seeds, '--config', config, '--dir', str(folder / 'crawl'))}")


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


@settings_command
def doctor(
    options: Options,
    location: Annotated[
        str | None, typer.Option("--dir", metavar="DIR", help="Also test this folder or bucket.")
    ] = None,
    spark: Annotated[bool, typer.Option("--spark", help="Also start Spark and run a task in each slot.")] = False,
) -> None:
    """Check that this machine can crawl, and say how to mend what cannot."""
    from rich.text import Text

    from warcmill.cli.commands.doctor.checks import check_up
    from warcmill.cli.output import out, show_json
    from warcmill.config import sources
    from warcmill.textfiles import printable

    findings = check_up(sources.build(options.choices()), location, spark=spark)
    is_well = all(finding.status != "failed" for finding in findings.values())
    if options.as_json:
        show_json({"ok": is_well, "checks": {name: finding._asdict() for name, finding in findings.items()}})
    for name, (status, detail, mend) in {} if options.as_json else findings.items():
        out.print(Text.assemble((f"{status:9}", _STYLES[status]), f"{name:16}", printable(detail)))
        if mend:
            out.print(" " * 25 + printable(mend))
    raise typer.Exit(0 if is_well else 1)


def register(root: typer.Typer) -> None:
    root.command()(init)
    root.command()(doctor)
