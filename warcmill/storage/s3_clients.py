"""The ways to reach one S3 server: boto3 with and without a signature, and pyarrow's own client."""

from __future__ import annotations

import base64
import functools
import hashlib
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import boto3
from botocore import UNSIGNED
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.exceptions import NoCredentialsError

from warcmill.errors import StorageError
from warcmill.storage import s3_errors

if TYPE_CHECKING:
    from pyarrow.fs import FileSystem

_READS = ("get_object", "head_object", "list_objects_v2")
_CONFIG = Config(
    retries={"total_max_attempts": 1},  # botocore's own retries neither keep to a time nor cover reading the body.
    connect_timeout=5,
    read_timeout=15,
    max_pool_connections=32,
    # Many S3-compatible servers reject the checksums that botocore otherwise sends and asks for.
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
)
_ENVIRONMENT_LOCK = threading.Lock()


class Clients:
    """One process's clients for one server. A read that is denied is tried unsigned too, for a public bucket's sake."""

    def __init__(self, endpoint: str | None) -> None:
        self._endpoint = endpoint
        self._session = boto3.Session()
        self._credentials = self._session.get_credentials()  # With none, each look waits for the instance metadata.
        self._lock = threading.Lock()  # A session makes one client at a time.
        self._clients: dict[bool, Any] = {}
        self._public: dict[str, bool] = {}  # by bucket: whether its last read went unsigned

    def request(self, bucket: str, operation: str, arguments: dict[str, Any]) -> dict[str, Any]:
        """One try of a boto3 operation, with any Body of the answer already read."""
        if operation not in _READS:
            return self._send(bucket, operation, arguments, signed=True)
        denials = {}
        for signed in (True, False) if self._signs_reads(bucket) else (False, True):
            try:
                answer = self._send(bucket, operation, arguments, signed=signed)
            except s3_errors.FAILURES as error:
                if not s3_errors.is_denial(error, signed=signed):
                    raise
                denials[signed] = error
            else:
                self._public[bucket] = not signed
                return answer
        raise denials[True]

    def arrow_filesystem(self, bucket: str, region: str | None) -> FileSystem:
        """It reaches the same server, and signs as our last read of the bucket did."""
        from pyarrow.fs import AwsStandardS3RetryStrategy, S3FileSystem

        identity: dict[str, Any] = {"anonymous": True}
        if signed := self._signs_reads(bucket):
            keys = self._credentials.get_frozen_credentials()
            identity = {"access_key": keys.access_key, "secret_key": keys.secret_key, "session_token": keys.token}
        endpoint = self._client(signed).meta.endpoint_url  # It may come from ~/.aws/config.
        with _arrow_asking_no_checksums():
            return S3FileSystem(
                **identity,
                region=region or self._session.region_name or "us-east-1",
                endpoint_override=self._endpoint or (None if ".amazonaws.com" in endpoint else endpoint),
                tls_ca_file_path=os.environ.get("AWS_CA_BUNDLE"),
                retry_strategy=AwsStandardS3RetryStrategy(max_attempts=6),
            )

    def _signs_reads(self, bucket: str) -> bool:
        return self._credentials is not None and not self._public.get(bucket)

    def _send(self, bucket: str, operation: str, arguments: dict[str, Any], *, signed: bool) -> dict[str, Any]:
        if signed and self._credentials is None:
            _connect.cache_clear()  # The instance metadata may only have been busy, so the next request looks again.
            raise NoCredentialsError
        answer = getattr(self._client(signed), operation)(Bucket=bucket, **arguments)
        if "Body" in answer:
            answer["Body"] = answer["Body"].read()
        return answer

    def _client(self, signed: bool) -> Any:
        with self._lock:
            if signed not in self._clients:
                config = _CONFIG if signed else _CONFIG.merge(Config(signature_version=UNSIGNED))
                try:
                    client = self._session.client("s3", endpoint_url=self._endpoint, config=config)
                except ValueError:
                    raise StorageError(
                        "The S3 endpoint or region is not valid. Check it, also in ~/.aws/config."
                    ) from None
                client.meta.events.register("before-sign.s3.DeleteObjects", _use_content_md5)
                self._clients[signed] = client
            return self._clients[signed]


def clients_for(endpoint: str | None) -> Clients:
    """The clients that this process keeps for a server, under the identity that its environment now names."""
    identity = tuple(os.environ.get(f"AWS_{name}") for name in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "PROFILE"))
    return _connect(endpoint, os.getpid(), identity)


@functools.lru_cache(maxsize=16)
def _connect(endpoint: str | None, _pid: int, _identity: tuple[str | None, ...]) -> Clients:
    """The pid is in the cache's key because a forked child must not share its parent's connections."""
    return Clients(endpoint)


def _use_content_md5(request: AWSRequest, **_: object) -> None:
    """A batch delete must have a checksum. botocore picks CRC32, and MD5 is the one that every server knows."""
    for name in [name for name in request.headers if "checksum" in name.lower() or name.lower() == "content-md5"]:
        del request.headers[name]
    digest = hashlib.md5(request.body, usedforsecurity=False).digest()
    request.headers["Content-MD5"] = base64.b64encode(digest).decode()


@contextmanager
def _arrow_asking_no_checksums() -> Iterator[None]:
    """pyarrow has no option for it, but its AWS library reads this variable while a client is made."""
    name = "AWS_RESPONSE_CHECKSUM_VALIDATION"
    with _ENVIRONMENT_LOCK:
        if name in os.environ:
            yield
            return
        os.environ[name] = "when_required"
        try:
            yield
        finally:
            del os.environ[name]
