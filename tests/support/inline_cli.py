"""The command line in this process, with the stages' tasks run inline."""

import json
from typing import NamedTuple

from tests.support.crawling import InlineEngine
from warcmill.cli import main


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


class NoSpark(InlineEngine):
    def __init__(self, *_, **__):
        pass

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass

    def warm_up(self):
        pass


def command_line(monkeypatch, capsys, folder):
    """A function that runs one command on the crawl in `folder`."""
    monkeypatch.setattr("warcmill.cli.stage.SparkEngine", NoSpark)

    def run(*words):
        status = 0
        try:
            main([*map(str, words), "--dir", str(folder)])
        except SystemExit as ending:
            status = ending.code
        return Result(status, *capsys.readouterr())

    return run
