import os
import ssl

import pytest
import trustme

from tests.support.commands import EndlessWeb
from tests.support.minio import Minio


@pytest.fixture(scope="session", autouse=True)
def isolated():
    if os.environ.get("WARCMILL_YARN_TESTS") != "isolated":
        pytest.skip("`make test-yarn` runs it, where there is no network but loopback")


@pytest.fixture(scope="session")
def minio(isolated):
    with Minio() as started:
        yield started


@pytest.fixture
def location(minio, monkeypatch):
    """A crawl's place in a new bucket, which this process and its children reach."""
    for name, value in minio.env.items():
        monkeypatch.setenv(name, value)
    return f"s3://{minio.make_bucket()}/crawl"


@pytest.fixture
def web():
    """Its sites can be fetched only by a task that has been given `web.authority`."""
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(*(f"site{number}.test" for number in range(6))).configure_cert(tls)
    with EndlessWeb(hosts=6, tls=tls) as started:
        started.authority = authority.cert_pem.bytes()
        yield started
