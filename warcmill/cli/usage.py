"""Help pages and usage errors in a user's words. Typer's own show Python's types and pydantic's messages."""

from typing import Any

import typer
from typer.core import TyperCommand


class Command(TyperCommand):
    """A command whose help and errors are made from its parameters' metavars, choices and ranges."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except typer.BadParameter as error:
            if error.message:  # a missing parameter has none
                error.message = f"write {_right_form(error.param)}."
            raise

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [self.options_metavar or "", *map(signature, self._visible(ctx, "argument"))]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        for kind in "argument", "option":
            if parameters := self._visible(ctx, kind):
                with formatter.section(f"{kind.title()}s"):
                    formatter.write_dl([(signature(one), description(one)) for one in parameters])

    def _visible(self, ctx: Any, kind: str) -> list[Any]:
        parameters: list[Any] = self.get_params(ctx)
        return [one for one in parameters if one.param_type_name == kind and not one.hidden]


def choices(parameter: Any) -> list[str]:
    """Return the values that a parameter is limited to, if any."""
    return list(parameter.type_descriptor.choices or ())


def signature(parameter: Any) -> str:
    """Return a parameter as it is typed, such as `--limit N`."""
    names = [name for name in (*sorted(parameter.opts, key=len), *parameter.secondary_opts) if name.startswith("-")]
    return f"{', '.join(names)} {parameter.metavar or '|'.join(choices(parameter))}".strip()


def description(parameter: Any) -> str:
    """Return a parameter's help text, with its default and its environment variable."""
    default = f" Default: {parameter.default}." if parameter.default and parameter.default is not True else ""
    if parameter.required and parameter.param_type_name == "option":
        default = " Required" + (f", unless {parameter.envvar} is set." if parameter.envvar else ".")
    elif parameter.envvar:
        default = f" Default: ${parameter.envvar}."
    return f"{parameter.help}{default}"


def _right_form(parameter: Any) -> str:
    kind, least, most = parameter.type_descriptor.annotation, parameter.min, parameter.max
    if choices(parameter):
        return f"one of {', '.join(choices(parameter))}"
    if kind not in (int, float):
        return "the path of a file or folder that you may read"
    limits = f" from {least:,} to {most:,}" if most else f" of at least {least}" if least is not None else ""
    return f"a whole number{limits}, such as 10" if kind is int else f"a number{limits}, such as 0.5"
