"""Help, and errors in the command line or the settings. None may show a library's own words."""

import pkgutil
import re

import pytest
import typer

from scripts.surface import commands
from tests.support.reporting import warcmill
from warcmill.cli import commands as package
from warcmill.cli.app import app
from warcmill.cli.usage import choices
from warcmill.config import sources
from warcmill.config.examples import example
from warcmill.crawldb.crawl import Crawl
from warcmill.errors import UsageError

LIBRARY_TEXT = re.compile(
    r"Value error|Input should|should have|unable to parse|does not appear to be|after validation|pydantic|Traceback"
    r"|Expected |Invalid (statement|value \()|datetime\.|<\w+[\w\[\]| ]*>|x[<>]=|\{[A-Za-z]+\}|\bNone\b(?!\.)"
)
WRONG_VALUES = (
    *('"two words"', '""', "-1", "0", "1.5", "1e300", "nan", "true", "2027-01-31"),
    *("[]", "[[1]]", '["two words"]', "[true]", "[{a = 1}]", "{a = [1]}", '{"a b" = 7}', str([1] * 51)),
)
COMMANDS = dict(commands())


def refusal(read, source):
    try:
        read(source)
    except UsageError as error:
        return str(error)
    return None


@pytest.mark.parametrize("name", sources.FIELDS)
def test_a_wrong_setting_gets_our_own_words_and_an_example_that_works(name, tmp_path):
    file, right, messages = tmp_path / "c.toml", f"{name} = {example(sources.FIELDS[name])}", []
    for value in (*WRONG_VALUES, "two words"):
        file.write_text(f"{name} = {value}")
        messages += [refusal(sources.from_file, file), refusal(sources.from_assignments, [f"{name}={value}"])]
    messages = [message for message in messages if message]
    assert [message for message in messages if LIBRARY_TEXT.search(message) or "form is wrong" in message] == []
    assert len([message for message in messages if message.endswith(f"Example: {right}")]) >= 4
    file.write_text(right)
    assert sources.from_file(file) and sources.from_assignments([right])


def test_a_table_that_is_given_both_as_text_and_by_entry_is_refused():
    assert "write a table" in refusal(sources.from_assignments, ["fetch.headers=a", "fetch.headers.Accept=b"])


@pytest.mark.parametrize("name", ["warcmill", "warcmill db", "warcmill emr", "warcmill optout", *COMMANDS])
def test_help_is_in_our_own_words_however_it_is_asked_for(name):
    words = name.split()[1:]
    result = warcmill("help", *words)
    assert result.status == 0 and result.out.startswith(f"Usage: {name} ")
    assert result.out == warcmill(*words, "--help").out
    assert not LIBRARY_TEXT.search(result.out)
    assert "..." not in result.out.partition("Commands:")[2], "a first sentence is too long for the list"
    assert name not in COMMANDS or "--verbose" in result.out


@pytest.mark.parametrize("name", COMMANDS)
def test_a_wrong_number_or_choice_is_shown_the_right_form(name):
    for option in (one for one in COMMANDS[name].params if one.opts[0].startswith("-")):
        assert option.is_flag or option.metavar or choices(option)
        if option.type_descriptor.annotation in (int, float) or choices(option):
            for value in "many", "-1":
                result = warcmill(*name.split()[1:], f"{option.opts[0]}={value}")
                assert result.status == 2 and not LIBRARY_TEXT.search(result.err)
                assert re.search(rf"{option.opts[0]}': write (one of|.*such as)", result.err)


@pytest.mark.parametrize(
    "line",
    [
        "--dir stats status --json",
        "--json --dir=stats status",
        "--set delay=1 --verbose --dir stats status --json",
        "--dir stats db --json history",
    ],
)
def test_shared_options_may_come_before_the_command(line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Crawl.open("stats", create=True).save_settings()  # a folder with a command's name
    result = warcmill(*line.split())
    assert result.status == 0 and result.out[0] in "{["


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("help stast", "Did you mean 'stats'"),
        ("--dir c stast", "Did you mean 'stats'"),
        ("--delay 1 --dir c stats", "No such option: --delay"),
        ("--dri c stats", "No such option: --dri"),
        ("--dir c", "Usage: warcmill"),
        ("db rollback last --dir c", "write a whole number"),
    ],
)
def test_a_mistake_round_the_command_is_named(line, message):
    result = warcmill(*line.split())
    assert result.status == 2 and message in result.err


def test_every_module_of_commands_is_listed():
    modules = {module.name for module in pkgutil.iter_modules(package.__path__)}
    assert modules - set(typer.main.get_command(app).commands) == {"round_stages", "import_archives"}
