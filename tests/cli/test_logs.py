import logging
import re
import subprocess
import sys

import pytest

from tests.support.reporting import warcmill
from warcmill.cli.logs import set_verbose
from warcmill.crawldb.crawl import Crawl


@pytest.fixture(autouse=True)
def quiet_afterwards():
    yield
    set_verbose(False)


def test_verbose_logs_with_time_and_name_and_no_credential(tmp_path):
    Crawl.open(str(tmp_path), create=True).save_settings()
    words = "status", "--dir", tmp_path, "--json", "--set", "fetch.headers.Cookie=hush"
    result = warcmill(*words, "--verbose")
    assert re.match(r"\d{4}-\d\d-\d\d [\d:,]+ DEBUG warcmill\.cli\.options: Opening", result.err)
    assert "hush" not in result.err
    assert logging.getLogger("warcmill").level == logging.DEBUG
    quiet = warcmill(*words)
    assert (quiet.out, quiet.err) == (result.out, "")


def test_a_line_is_escaped_and_loses_a_urls_password(capsys):
    set_verbose(True)
    logging.getLogger("warcmill.fetch").debug("%s by %s", "\x1b[2J[red]\nforged", "http://me:hu@sh@proxy.test:1/")
    assert capsys.readouterr().err.endswith(" warcmill.fetch: \\x1b[2J[red]\\nforged by http://proxy.test:1/\n")


def test_without_verbose_not_even_a_warning_is_printed():
    code = "import logging, warcmill; logging.getLogger('warcmill.fetch').warning('seen')"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stderr == b""
