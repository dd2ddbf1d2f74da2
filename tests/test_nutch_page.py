"""On docs/guides/nutch.md, what is ours stands in backticks and what is Nutch's does not."""

import re
from pathlib import Path

import pytest
import typer.main

from warcmill.cli.app import app
from warcmill.config.sources import FIELDS, from_assignments, from_file
from warcmill.errors import UsageError

PAGE = (Path(__file__).parents[1] / "docs/guides/nutch.md").read_text()
QUOTED = re.findall(r"(?<!`)`([^`\n]+)`", PAGE)


def test_every_setting_on_the_page_exists():
    named = {text for text in QUOTED if re.fullmatch(r"[a-z][\w.]*", text)}
    assert len(named) > 30
    assert named - set(FIELDS) == set()


def test_each_of_nutchs_names_on_the_page_is_answered_with_ours():
    table = PAGE.partition("## Settings")[2].partition("\n## ")[0]
    rows = re.findall(r"(?m)^\| (.*?) \|.*?\| `(.*?)`", table)
    assert len(rows) > 25
    for theirs, ours in rows:
        for name in set(re.findall(r"\w+(?:\.\w+)+", theirs)):
            with pytest.raises(UsageError, match=f"Nutch's name. Use {ours};"):
                from_assignments([f"{name}=1"])
    with pytest.raises(UsageError, match="is XML"):
        from_file(Path("nutch-site.xml"))


def test_every_command_on_the_page_exists_with_its_flags():
    lines = [line for line in [*QUOTED, *PAGE.splitlines()] if line.startswith("warcmill ")]
    assert len(lines) > 15
    for line in lines:
        command, words = typer.main.get_command(app), line.split()[1:]
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        flags = {flag for parameter in command.params for flag in parameter.opts}
        assert {word for word in words if word.startswith("--")} <= flags, line
