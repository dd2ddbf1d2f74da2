"""moto's stand-in for AWS, on loopback."""

import logging
from contextlib import contextmanager
from pathlib import Path

import boto3
from moto.server import ThreadedMotoServer


@contextmanager
def moto_server():
    """Yields the endpoint."""
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    try:
        yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    finally:
        server.stop()


@contextmanager
def copy_on_s3(folder, bucket, monkeypatch):
    """Puts a crawl at s3://BUCKET/c, and yields a client."""
    with moto_server() as endpoint:
        monkeypatch.setenv("AWS_ENDPOINT_URL", endpoint)
        s3 = boto3.client("s3")
        s3.create_bucket(Bucket=bucket)
        for file in filter(Path.is_file, folder.rglob("*")):
            s3.put_object(Bucket=bucket, Key=f"c/{file.relative_to(folder)}", Body=file.read_bytes())
        yield s3
