"""A crawl of real pages, made by the command line, for other people's readers. scripts/test-readers.sh runs these."""

import json
import mimetypes
import os
import subprocess
import sys
import zlib
from pathlib import Path
from urllib.parse import unquote

import pytest

from tests.support.crawling import loopback_flags
from warcmill.cli.demo import LoopbackWeb, Reply, text

collect_ignore_glob = [] if "WARCMILL_READERS" in os.environ else ["*"]

PYTHON_DOCS = next(Path("/usr/share/doc").glob("python3.*[0-9]/html"), "/usr/share/doc/python3-doc/html")
PAGES = Path(os.environ.get("WARCMILL_PAGES", PYTHON_DOCS))
MAX_PAGES = 300
HOST = "docs.test"


def static_files(request):
    """Half of them have an ETag, so that a second crawl has both kinds of revisit."""
    path = unquote(request.target.partition("?")[0])
    file = PAGES / (path.lstrip("/") + "index.html" * path.endswith("/"))
    if ".." in path or not file.is_file():
        return text("Not found", 404)
    if "if-none-match" in request.headers:
        return Reply(304)
    etag = [("ETag", '"1"')] if zlib.crc32(path.encode()) % 2 else []
    kind = mimetypes.guess_type(file)[0] or "application/octet-stream"
    return Reply(200, [("Content-Type", kind), *etag], file.read_bytes())


class RealCrawl:
    def __init__(self, folder):
        self.folder = folder
        with LoopbackWeb({HOST: static_files}) as web:
            self.home = web.url(HOST)
            flags = [*loopback_flags(web), "--delay", "0"]
            self.warcmill("crawl", self.home, *flags, "--collection", "first", "--max-pages", MAX_PAGES)
            self.warcmill("crawl", "--recrawl", *flags, "--collection", "second", "--max-pages", MAX_PAGES // 5)
        self.log = web.log

    def warcmill(self, *arguments):
        command = [sys.executable, "-m", "warcmill", *map(str, arguments), "--dir", self.folder, "--json"]
        return json.loads(subprocess.check_output(command))

    def source_of(self, url):
        path = unquote(url.removeprefix(self.home).partition("?")[0])
        return (PAGES / (path + "index.html" * url.endswith("/"))).read_bytes()


@pytest.fixture(scope="session")
def real(tmp_path_factory):
    if not (PAGES / "index.html").is_file():
        pytest.fail(f"{PAGES} has no index.html. Install python3-doc, or set WARCMILL_PAGES to a folder of HTML.")
    return RealCrawl(tmp_path_factory.mktemp("real"))
