"""The list of commands, in the order of --help. Each is the function or Typer app of its name in `commands`."""

import importlib
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from warcmill import __version__
from warcmill.cli.usage import Command

_SECTIONS = {
    "Start": ("demo", "crawl", "import", "init", "inspect", "doctor"),
    "Examine a crawl": ("status", "stats", "explain", "audit", "links", "sql", "validate", "serve"),
    "Use its data": ("get", "export", "teach", "changes", "watch", "run"),
    "Run one stage": ("inject", "generate", "fetch", "parse", "updatedb", "dedup", "rank", "index", "extract"),
    "Manage it": ("optout", "purge", "keygen", "train", "db", "emr"),
}
_MODULES = dict.fromkeys(("generate", "fetch", "parse", "updatedb"), "round_stages")
_FUNCTIONS = {"import": "import_archives"}  # `import` is a keyword


class _Root(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Accept `help COMMAND`, and shared options before the command, by moving both behind the command."""
        parameters: list[Any] = self.commands["inject"].params  # a stage has every shared option
        shared = {name: one for one in parameters for name in (*one.opts, *one.secondary_opts) if name[0] == "-"}
        command: Any = self
        moved: list[str] = []
        path, rest = [], list(args)
        while rest and isinstance(command, TyperGroup):
            if (word := rest[0]) in command.commands:
                command = command.commands[word]
                path.append(rest.pop(0))
            elif word in ("help", "-h", "--help"):
                moved, rest = ["--help", *moved], rest[1:]
            elif option := shared.get(word.partition("=")[0]):
                length = 1 if option.is_flag or "=" in word else 2
                moved, rest = moved + rest[:length], rest[length:]
            else:
                break
        if isinstance(command, TyperGroup):  # the command is missing or unknown, and its options would hide that
            moved = ["--help"] if "--help" in moved and not rest else []
        return super().parse_args(ctx, [*path, *moved, *rest])

    def list_commands(self, ctx: Any) -> list[str]:
        return [name for names in _SECTIONS.values() for name in names]

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for title, names in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(8), self.commands[name].get_short_help_str(200)) for name in names])


app = typer.Typer(
    cls=_Root,
    help="A batch web crawler on Spark that writes Common Crawl's formats. Try `warcmill demo` first.",
    epilog="`warcmill help COMMAND` shows a command's options.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"warcmill {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


for name in (name for names in _SECTIONS.values() for name in names):
    function = _FUNCTIONS.get(name, name)
    module = importlib.import_module(f"warcmill.cli.commands.{_MODULES.get(name, function)}")
    if isinstance(command := getattr(module, function), typer.Typer):
        for subcommand in command.registered_commands:
            subcommand.cls = Command
        app.add_typer(command, name=name)
    else:
        app.command(name, cls=Command, **getattr(module, "TYPER_SETTINGS", {}))(command)
