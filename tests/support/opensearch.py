"""A real OpenSearch on loopback."""

import getpass
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
import requests

from tests.support.commands import ROOT, wait_until
from tests.support.minio import free_port

INSTALLED = ROOT / ".tools/opensearch"


@contextmanager
def opensearch(**settings):
    """Yields its URL."""
    if not INSTALLED.is_dir():
        pytest.skip("OpenSearch is not installed. `make test-slow` installs it and runs these tests.")
    port, user = free_port(), "nobody" if getpass.getuser() == "root" else None  # It refuses to run as root.
    settings |= {"network.host": "127.0.0.1", "http.port": port, "transport.port": free_port()}
    settings |= {"discovery.type": "single-node", "cluster.routing.allocation.disk.threshold_enabled": "false"}
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as log:
        home = Path(shutil.copytree(INSTALLED, folder, dirs_exist_ok=True))
        for path in [home, *home.rglob("*")] if user else ():
            shutil.chown(path, user)
        java = Path(shutil.which("java")).resolve().parents[1]
        env = os.environ | {
            "OPENSEARCH_JAVA_HOME": str(java),
            "OPENSEARCH_JAVA_OPTS": "-Xms512m -Xmx512m -XX:TieredStopAtLevel=1",
        }
        command = [home / "bin/opensearch", *(f"-E{name}={value}" for name, value in settings.items())]
        with subprocess.Popen(command, env=env, cwd=home, user=user, stdout=log, stderr=log) as server:
            try:
                url = f"http://127.0.0.1:{port}"
                wait_until(lambda: server.poll() is not None or _is_up(url), "OpenSearch")
                assert server.poll() is None, os.pread(log.fileno(), 1 << 20, 0).decode()
                yield url
            finally:
                server.kill()


def _is_up(url):
    try:
        return requests.get(f"{url}/_cluster/health?wait_for_status=yellow", timeout=40).ok
    except requests.ConnectionError:
        return False
