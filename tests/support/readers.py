"""Other people's readers, as scripts/test-readers.sh installs them."""

import json
import os
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import requests

from tests.support.minio import free_port

TOOLS = Path(os.environ["WARCMILL_READERS"])
OFFLINE = os.environ | {"HF_HUB_OFFLINE": "1", "no_proxy": "127.0.0.1"}


def output_of(*command):
    return subprocess.check_output(command, env=OFFLINE).splitlines()


@contextmanager
def serving(*command, cwd=None):
    """Yields its address. The command ends with its option for the port."""
    port, deadline = free_port(), time.monotonic() + 120
    with subprocess.Popen([*command, str(port)], cwd=cwd, env=OFFLINE, stderr=subprocess.DEVNULL) as server:
        try:
            while True:
                assert server.poll() is None and time.monotonic() < deadline, f"{command[0]} did not start"
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


def configure_pywb(home, crawl):
    """As docs/guides/indexes.md has it: pywb's collection `ours` reads the crawl's own indexes."""
    indexes = {folder.name: f"{folder}/indexes/" for folder in crawl.glob("cc-index/collections/*")}
    config = {"collections": {"ours": {"index_group": indexes, "archive_paths": f"{crawl}/"}}}
    (home / "config.yaml").write_text(json.dumps(config))


@contextmanager
def pywb(home):
    """Yields a function that gets a path of the collection `ours`."""
    command = TOOLS / "pywb/bin/wayback", "--bind", "127.0.0.1", "--port"
    with serving(*command, cwd=home) as server, requests.Session() as web:
        web.trust_env = False
        yield lambda path, **options: web.get(f"{server}/ours/{path}", allow_redirects=False, **options)
