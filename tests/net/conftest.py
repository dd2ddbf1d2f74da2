from contextlib import ExitStack, closing

import pytest

from warcmill.cli.demo import LoopbackWeb, Reply, static_site
from warcmill.net.client import HttpClient
from warcmill.net.guard import AddressGuard


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def new_client(stack):
    defaults = {
        "user_agent": "testbot/1",
        "guard": AddressGuard(allow_private=True),
        "timeout": 20,
        "max_bytes": 1000,
        "max_connections": 20,
    }
    return lambda **options: stack.enter_context(closing(HttpClient(**defaults | options)))


@pytest.fixture
def serve(stack):
    """Starts a.test on 127.0.0.1 with a site, or with one reply for every target."""

    def start(site, **options):
        site = static_site({}, default=site)
        return stack.enter_context(LoopbackWeb({"a.test": site}, {"a.test": "127.0.0.1"}, **options))

    return start


@pytest.fixture
def fetch(serve, new_client):
    """The exchange with a server that sends these bytes, or what this generator yields, and closes."""

    def run(wire, **options):
        web = serve(Reply(wire=[wire] if isinstance(wire, bytes) else wire))
        return new_client(**options).get(web.url("a.test"), "127.0.0.1")

    return run
