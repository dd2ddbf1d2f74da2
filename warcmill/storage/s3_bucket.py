"""Requests to one bucket, with the one retry loop that all of them share."""

import logging
import random
import re
import time
from dataclasses import dataclass
from typing import Any, NamedTuple

from warcmill.errors import UsageError
from warcmill.storage import s3_errors
from warcmill.storage.s3_clients import clients_for
from warcmill.storage.s3_errors import Refused
from warcmill.storage.store import NotFound

log = logging.getLogger(__name__)

# Each write that may have to recognise itself later is marked with a token under this metadata name.
WRITE_TOKEN = "warcmill-write"

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{1,254}")
_ENDPOINT = re.compile(r"https?://(\[[0-9a-fA-F:.]+\]|[A-Za-z0-9.-]+)(:(?P<port>[0-9]{1,5}))?(/[\w./-]*)?")
_LONGEST_PAUSE = 2.0


class Status(NamedTuple):
    size: int
    etag: str
    token: str | None


@dataclass(frozen=True)
class Bucket:
    """Keys here are whole S3 keys. `patience` is how many seconds a failing request is tried again."""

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
        if self.endpoint and not _is_endpoint(self.endpoint):
            raise UsageError(
                "An S3 endpoint looks like http://host:9000 or https://host. "
                "Credentials go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
            )

    def url(self, key: str) -> str:
        return f"s3://{self.name}/{key}".removesuffix("/")

    def call(self, action: str, operation: str, **arguments: Any) -> dict[str, Any]:
        """One boto3 operation, with any Body of the answer already read. `action` is the verb for an error message."""
        deadline = time.monotonic() + self.patience
        failures = 0
        while True:
            try:
                return clients_for(self.endpoint).request(self.name, operation, arguments)
            except s3_errors.FAILURES as error:
                failures += 1
                url = self.url(arguments.get("Key") or arguments.get("Prefix", ""))
                # There is always a second try, as one dead connection can use up all the patience.
                if not s3_errors.is_passing(error) or (failures > 1 and time.monotonic() >= deadline):
                    raise s3_errors.explain(error, action, operation, url, self.endpoint or "S3") from None
                log.info("retrying %s on %s after %s (try %d)", operation, url, s3_errors.name_of(error), failures)
            time.sleep(min(0.025 * 2 ** min(failures, 10), _LONGEST_PAUSE) * random.uniform(0.5, 1))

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

    def status(self, key: str) -> Status:
        # Not HEAD, whose answer has no body and so cannot tell a missing bucket or a wrong key from a missing object.
        try:
            answer = self.call("read", "get_object", Key=key, Range="bytes=0-0")
        except Refused as refused:
            if refused.code != "InvalidRange":
                raise
            answer = self.call("read", "head_object", Key=key)
        size = answer["ContentRange"].rpartition("/")[2] if "ContentRange" in answer else answer["ContentLength"]
        metadata = {name.lower(): value for name, value in answer.get("Metadata", {}).items()}
        return Status(int(size), answer["ETag"], metadata.get(WRITE_TOKEN))

    def was_written_by(self, key: str, token: str) -> bool:
        try:
            return self.status(key).token == token
        except NotFound:
            return False


def _is_endpoint(text: str) -> bool:
    match = _ENDPOINT.fullmatch(text)
    return match is not None and int(match["port"] or 0) < 1 << 16
