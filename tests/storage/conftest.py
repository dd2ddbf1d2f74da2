import subprocess
import sys
import textwrap
import uuid

import boto3
import pytest

from tests.support.minio import Minio, find_minio
from tests.support.moto_server import moto_server
from warcmill.storage import open_store

BUCKET = "crawls"
MINIO = pytest.param("minio", marks=pytest.mark.cluster)


@pytest.fixture(scope="session")
def moto_endpoint():
    with moto_server() as endpoint:
        boto3.client("s3", endpoint_url=endpoint).create_bucket(Bucket=BUCKET)
        yield endpoint


@pytest.fixture(scope="session")
def minio():
    if not find_minio():
        pytest.skip("MinIO is not installed: run scripts/install-minio.sh")
    with Minio() as server:
        server.make_bucket(BUCKET)
        yield server


@pytest.fixture(scope="session")
def minio_endpoint(minio):
    return minio.endpoint


@pytest.fixture(params=["moto", MINIO])
def endpoint(request):
    return request.getfixturevalue(f"{request.param}_endpoint")


@pytest.fixture(params=["folder", "moto", MINIO])
def store(request, tmp_path, monkeypatch):
    if request.param == "folder":
        return open_store(str(tmp_path / "crawl"))
    monkeypatch.setenv("AWS_ENDPOINT_URL", request.getfixturevalue(f"{request.param}_endpoint"))
    return open_store(f"s3://{BUCKET}/tests/{uuid.uuid4().hex}")


@pytest.fixture(params=["folder", MINIO])
def atomic_store(request, tmp_path, monkeypatch):
    """For races. moto checks a condition and writes in two steps, so it can let two writers win."""
    if request.param == "folder":
        return open_store(str(tmp_path / "crawl"))
    monkeypatch.setenv("AWS_ENDPOINT_URL", request.getfixturevalue("minio_endpoint"))
    return open_store(f"s3://{BUCKET}/tests/{uuid.uuid4().hex}")


@pytest.fixture
def spawn(tmp_path, monkeypatch):
    """Run code in another process, where `store` is the same store. Its stdin and stdout are text pipes."""
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    processes = []

    def start(store, code):
        prelude = (
            "import os, sys, time\n"
            "from warcmill.storage import StorageError, open_store\n"
            "from warcmill.storage.lease import acquire, try_acquire\n"
            "store = open_store(sys.argv[1])\n"
        )
        command = [sys.executable, "-u", "-c", prelude + textwrap.dedent(code), store.location]
        processes.append(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
        return processes[-1]

    yield start
    for process in processes:
        with process:
            process.kill()
