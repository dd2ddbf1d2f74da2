import shutil
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.support.crawling import run_crawl
from tests.support.reporting import troubled_sites
from warcmill.cli.demo import LoopbackWeb


class Crawled(NamedTuple):
    folder: Path
    web: LoopbackWeb
    report: dict


@pytest.fixture(scope="module")
def crawled(tmp_path_factory):
    """Only to be read. Its web has closed. It is not kept for longer, as a pause in it ends after five minutes."""
    scratch = tmp_path_factory.mktemp("reports")
    rules = scratch / "filter.txt"
    rules.write_text("# no shopping\n-/cart\n+.\n")
    choices = {"depth": 2, "delay": 0.02, "rules.files": [str(rules)], "fetch.retry_waits": [3600]}
    choices |= {"discovery.sitemaps": False, "crawldb.bucket_rows": 10}
    folder = scratch / "my [crawl]"
    with LoopbackWeb(troubled_sites()) as web:
        report = run_crawl(folder, web, choices).report
    return Crawled(folder, web, report)


@pytest.fixture
def copy(crawled, tmp_path):
    return shutil.copytree(crawled.folder, tmp_path / "copy")
