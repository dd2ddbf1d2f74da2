"""Requests to one bucket: the retry loop that all share, and the boto3 and pyarrow clients that send them."""

from __future__ import annotations

import base64
import functools
import hashlib
import logging
import os
import random
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import boto3
from botocore import UNSIGNED
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.exceptions import NoCredentialsError

from warcmill.errors import StorageError, UsageError
from warcmill.storage import s3_errors
from warcmill.storage.concurrent import MAX_REQUESTS
from warcmill.storage.s3_errors import Refused
from warcmill.storage.store import NotFound

if TYPE_CHECKING:
    from pyarrow.fs import FileSystem

log = logging.getLogger(__name__)

# Each write that may have to recognise itself later is marked with a token under this metadata name.
WRITE_TOKEN = "warcmill-write"

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{1,254}")
_ENDPOINT = re.compile(r"https?://(\[[0-9a-fA-F:.]+\]|[A-Za-z0-9.-]+)(:(?P<port>[0-9]{1,5}))?(/[\w./-]*)?")
_MAX_PAUSE = 2.0
_WRITES = ("put_object", "complete_multipart_upload")
_MAX_DENIALS = 4


class _Status(NamedTuple):
    size: int
    etag: str
    token: str | None


@dataclass(frozen=True)
class Bucket:
    """Sends requests to a bucket, by whole S3 keys. A failing one is tried again for `patience` seconds."""

    name: str
    endpoint: str | None
    patience: float

    def __post_init__(self) -> None:
        # Neither value is quoted: the usual way to get one wrong is to put a secret in it.
        if not _NAME.fullmatch(self.name):
            raise UsageError(
                "An S3 location looks like s3://bucket/prefix, with letters, digits, '.' and '-' in the bucket's name. "
                "Credentials go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
            )
        match = _ENDPOINT.fullmatch(self.endpoint or "")
        if self.endpoint and (match is None or int(match["port"] or 0) >= 1 << 16):
            raise UsageError(
                "An S3 endpoint looks like http://host:9000 or https://host. "
                "Credentials go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
            )

    def url(self, key: str) -> str:
        return f"s3://{self.name}/{key}".removesuffix("/")

    def call(self, action: str, operation: str, **arguments: Any) -> dict[str, Any]:
        """Runs a boto3 operation, and reads any Body of the response. `action` is the verb for an error message."""
        deadline = time.monotonic() + self.patience
        failures = 0
        while True:
            try:
                return clients_for(self.endpoint).request(self.name, operation, arguments)
            except s3_errors.FAILURES as error:
                failures += 1
                url = self.url(arguments.get("Key") or arguments.get("Prefix", ""))
                # There is always a second try, as one dead connection can use up all the patience.
                may_pass = s3_errors.is_transient(error) and (failures == 1 or time.monotonic() < deadline)
                # MinIO denies a write while it removes the key's folder, which a delete has just left empty.
                may_pass |= (
                    operation in _WRITES and s3_errors.name_of(error) == "AccessDenied" and failures < _MAX_DENIALS
                )
                if not may_pass:
                    raise s3_errors.explain(error, action, operation, url, self.endpoint or "S3") from None
                log.info("retrying %s on %s after %s (try %d)", operation, url, s3_errors.name_of(error), failures)
            time.sleep(min(0.025 * 2 ** min(failures, 10), _MAX_PAUSE) * random.uniform(0.5, 1))

    def read(self, key: str, offset: int, length: int | None, etag: str | None = None) -> bytes:
        """With an `etag`, fail rather than read from another version of the object."""
        arguments = {"IfMatch": etag} if etag else {}
        if offset or length is not None:
            arguments["Range"] = f"bytes={offset}-{'' if length is None else offset + max(length, 1) - 1}"
        try:
            return self.call("read", "get_object", Key=key, **arguments)["Body"][:length]
        except Refused as refused:
            if refused.code == "InvalidRange":
                return b""
            raise

    def status(self, key: str) -> _Status:
        # Not HEAD, whose response has no body and so cannot tell a missing bucket or a wrong key from a missing object.
        try:
            response = self.call("read", "get_object", Key=key, Range="bytes=0-0")
        except Refused as refused:
            if refused.code != "InvalidRange":
                raise
            response = self.call("read", "head_object", Key=key)
        size = response["ContentRange"].rpartition("/")[2] if "ContentRange" in response else response["ContentLength"]
        metadata = {name.lower(): value for name, value in response.get("Metadata", {}).items()}
        return _Status(int(size), response["ETag"], metadata.get(WRITE_TOKEN))

    def was_written_by(self, key: str, token: str) -> bool:
        try:
            return self.status(key).token == token
        except NotFound:
            return False


_READS = ("get_object", "head_object", "list_objects_v2")
_CONFIG = Config(
    retries={"total_max_attempts": 1},  # botocore's own retries neither keep to a time nor cover reading the body.
    connect_timeout=5,
    read_timeout=15,
    max_pool_connections=MAX_REQUESTS,
    # Many S3-compatible servers reject the checksums that botocore otherwise sends and asks for.
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
)
_ENVIRONMENT_LOCK = threading.Lock()


class _Clients:
    """One process's clients for one server. A read that is denied is tried unsigned too, for a public bucket's sake."""

    def __init__(self, endpoint: str | None) -> None:
        self._endpoint = endpoint
        self._session = boto3.Session()
        self._credentials = self._session.get_credentials()  # With none, each look waits for the instance metadata.
        self._lock = threading.Lock()  # A session makes one client at a time.
        self._clients: dict[bool, Any] = {}
        self._public: dict[str, bool] = {}  # by bucket: whether its last read went unsigned

    def request(self, bucket: str, operation: str, arguments: dict[str, Any]) -> dict[str, Any]:
        """One try of a boto3 operation, with any Body of the response already read."""
        if operation not in _READS:
            return self._send(bucket, operation, arguments, signed=True)
        denials: dict[bool, Exception] = {}
        for signed in (True, False) if self._signs_reads(bucket) else (False, True):
            try:
                response = self._send(bucket, operation, arguments, signed=signed)
            except s3_errors.FAILURES as error:
                if not s3_errors.is_denial(error, signed=signed):
                    if denials:  # such as "no such key", which also shows that this way is allowed
                        self._public[bucket] = not signed
                    raise
                denials[signed] = error
            else:
                self._public[bucket] = not signed
                return response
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
        response = getattr(self._client(signed), operation)(Bucket=bucket, **arguments)
        if "Body" in response:
            response["Body"] = response["Body"].read()
        return response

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


def clients_for(endpoint: str | None) -> _Clients:
    """The clients that this process keeps for a server, under the identity that its environment now names."""
    identity = tuple(os.environ.get(f"AWS_{name}") for name in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "PROFILE"))
    return _connect(endpoint, os.getpid(), identity)


@functools.lru_cache(maxsize=16)
def _connect(endpoint: str | None, _pid: int, _identity: tuple[str | None, ...]) -> _Clients:
    """The pid is in the cache's key because a forked child must not share its parent's connections."""
    return _Clients(endpoint)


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
