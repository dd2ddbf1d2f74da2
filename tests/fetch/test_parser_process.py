import errno
import socket

import gevent.socket

from tests.support.crawling import run_crawl
from warcmill.cli.demo import LoopbackWeb, html, static_site


def test_large_pages_are_parsed_where_a_large_socket_buffer_is_refused_as_on_macos(tmp_path, monkeypatch):
    refused = []

    def refuse(_socket, _level, option, _value):
        refused.append(option)
        raise OSError(errno.ENOBUFS, "No buffer space available")

    monkeypatch.setattr(gevent.socket.socket, "setsockopt", refuse, raising=False)
    with LoopbackWeb({"a.test": static_site({"/": html("<title>Long</title>" + "<p>word" * 100_000)})}) as web:
        stored = run_crawl(tmp_path, web)
    assert set(refused) == {socket.SO_SNDBUF}
    assert [page["title"] for page in stored.rows("pages")] == ["Long"]
