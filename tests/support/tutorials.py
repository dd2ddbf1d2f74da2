"""The commands of a page in docs/tutorials, run by bash as they are written."""

import os
import re

from tests.support.commands import BIN, ROOT, Command, assert_calm
from tests.support.crawling import open_driver


class Tutorial:
    """`stand_ins` put the test's own servers in place of the page's examples."""

    def __init__(self, name, folder, stand_ins=None, env=None):
        page = (ROOT / "docs/tutorials" / f"{name}.md").read_text()
        for example, own in (stand_ins or {}).items():
            assert example in page
            page = page.replace(example, own)
        sections = (section.partition("\n") for section in page.split("\n## ")[1:])
        self._left = {title: "".join(re.findall(r"```sh\n(.*?)```", body, re.DOTALL)) for title, _, body in sections}
        self._folder = folder
        self._env = {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"} | (env or {})

    def start(self, title):
        assert title == next(iter(self._left)), "the sections are run in the page's order"
        return Command("bash", "-euo", "pipefail", "-c", self._left.pop(title), env=self._env, cwd=self._folder)

    def run(self, title):
        with self.start(title) as command:
            return finished(command)

    def leave_out(self, title):
        del self._left[title]

    @property
    def is_done(self):
        return not any(self._left.values())


def finished(command):
    assert command.wait() == 0, command.output
    assert_calm(command.output)
    return command.output


def keep_on_loopback(location, web, choices=None):
    """Saves the web's name server and a short delay with the crawl, so that the page's commands need no other flag."""
    defaults = dict.fromkeys(("discovery.sitemaps", "auto.dedup", "auto.index"), True)
    open_driver(location, web, defaults | (choices or {})).crawl.save_settings()
