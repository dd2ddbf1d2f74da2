"""A real MinIO server on loopback, for tests and benchmarks."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from http.client import HTTPConnection, HTTPException
from pathlib import Path

import boto3

INSTALLED = Path(__file__).resolve().parents[2] / ".tools" / "minio" / "bin" / "minio"
POLICIES = Path(__file__).resolve().parents[2] / "emr"
# The dummy keys that tests/conftest.py sets, so a test needs only the endpoint.
ACCESS_KEY, SECRET_KEY = "testing", "testing-secret"


def find_minio():
    return shutil.which("minio") or shutil.which(INSTALLED)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Minio:
    """`with Minio() as minio:` runs a server over a temporary folder. `stop` and `start` keep its port and data."""

    def __init__(self):
        self.port = free_port()
        self.endpoint = f"http://127.0.0.1:{self.port}"
        self.env = {
            "AWS_ACCESS_KEY_ID": ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ENDPOINT_URL": self.endpoint,
        }
        self._process = None

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="minio-"))
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder, ignore_errors=True)

    def start(self):
        program = find_minio()
        if program is None:
            raise RuntimeError("MinIO is not installed. Run scripts/install-minio.sh.")
        env = {
            "PATH": os.environ.get("PATH", ""),
            "HOME": str(self._folder),
            "MINIO_ROOT_USER": ACCESS_KEY,
            "MINIO_ROOT_PASSWORD": SECRET_KEY,
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
        }
        command = [program, "server", self._folder / "data", "--address", f"127.0.0.1:{self.port}"]
        with (self._folder / "log").open("ab") as log:
            self._process = subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        deadline = time.monotonic() + 60
        while not self._is_ready():
            if self._process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"MinIO did not start:\n{(self._folder / 'log').read_text()}")
            time.sleep(0.05)

    def stop(self):
        """Without warning, as in an outage."""
        if self._process is not None:
            self._process.kill()
            self._process.wait()
            self._process = None

    def make_bucket(self, name=None):
        """Create a bucket and return its name."""
        name = name or f"test-{uuid.uuid4().hex[:12]}"
        session = boto3.Session(ACCESS_KEY, SECRET_KEY, region_name="us-east-1")
        session.client("s3", endpoint_url=self.endpoint).create_bucket(Bucket=name)
        return name

    def keys_under(self, role, bucket, prefix):
        """Environment variables with keys that MinIO allows only the S3 statements of one of emr/'s policies."""
        text = (POLICIES / f"{role}-policy.json").read_text().replace("BUCKET", bucket).replace("PREFIX", prefix)
        policy = json.loads(text)
        policy["Statement"] = [one for one in policy["Statement"] if one["Action"][0].startswith("s3:")]
        return self.keys_for(policy)

    def keys_for(self, policy):
        """Environment variables with keys that MinIO allows only what an IAM policy does."""
        session = boto3.Session(ACCESS_KEY, SECRET_KEY, region_name="us-east-1")
        keys = session.client("sts", endpoint_url=self.endpoint).assume_role(
            RoleArn="arn:aws:iam::0:role/test", RoleSessionName="test", Policy=json.dumps(policy)
        )["Credentials"]
        return {
            "AWS_ACCESS_KEY_ID": keys["AccessKeyId"],
            "AWS_SECRET_ACCESS_KEY": keys["SecretAccessKey"],
            "AWS_SESSION_TOKEN": keys["SessionToken"],
        }

    def _is_ready(self):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=2)
        try:
            connection.request("GET", "/minio/health/cluster")
            return connection.getresponse().status == 200
        except (OSError, HTTPException):
            return False
        finally:
            connection.close()
