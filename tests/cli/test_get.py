import base64
import json
import sys

import pytest

from tests.support.library import PICTURE, shared_library
from warcmill.cli import main


@pytest.fixture
def get(tmp_path_factory, capsysbinary):
    library = shared_library(tmp_path_factory)

    def run(target, *flags, status=0):
        with pytest.raises(SystemExit) as ended:
            main(["get", library.url("port.test", target), "--dir", library.location, *flags])
        printed = capsysbinary.readouterr()
        assert ended.value.code == status, printed.err
        return printed

    return run


def test_a_pipe_gets_the_exact_bytes(get):
    assert get("/boat.png").out == PICTURE
    assert b"Monday" in get("/news?utm_source=letter", "--at", "2001-01-01").out


def test_headers_record_and_json(get):
    headers, record = get("/boat.png", "--headers").out, get("/boat.png", "--record").out
    assert headers.startswith(b"HTTP/1.1 200")
    assert record.startswith(b"WARC/1.0\r\nWARC-Type: response")
    assert record.endswith(headers + PICTURE + b"\r\n\r\n")
    described = json.loads(get("/boat.png", "--json").out)
    assert base64.b64decode(described["body_base64"]) == PICTURE
    assert described["revisit_of"]["status"] == "200"


def test_markdown(get):
    markdown = get("/news", "--markdown").out.decode()
    assert markdown.startswith("# ")
    assert json.loads(get("/news", "--json").out)["markdown"] + "\n" == markdown
    assert b"not HTML" in get("/boat.png", "--markdown", status=1).err


def test_a_terminal_gets_no_control_characters(get, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert get("/bell").out == b"ring\\x07 \\x1b]0;title\\x07 \\x9b31m\n"
    assert b"binary data" in get("/boat.png", status=2).err


def test_what_is_not_a_page_is_explained(get):
    assert b"pointed to http" in get("/docs").err
    assert b"no capture of" in get("/never", status=1).err
    assert b"is not a time" in get("/news", "--at", "noon", status=2).err
