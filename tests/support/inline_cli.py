"""The command line in this process, with the stages' tasks run inline."""

import json
from typing import NamedTuple

from warcmill.cli import main

NO_SPARK = "--set=spark.master=none"  # Unlike --master, every command takes it.


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


def command_line(capsys, folder):
    """A function that runs one command on the crawl in `folder`."""

    def run(*words):
        status = 0
        try:
            main([*map(str, words), "--dir", str(folder), NO_SPARK])
        except SystemExit as ending:
            status = ending.code
        return Result(status, *capsys.readouterr())

    return run
