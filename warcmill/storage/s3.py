"""A store under a prefix of an S3 bucket."""

from __future__ import annotations

import builtins
import io
import os
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING, Any, BinaryIO, cast

from warcmill.errors import StorageError, UsageError
from warcmill.storage.s3_bucket import WRITE_TOKEN, Bucket
from warcmill.storage.s3_clients import clients_for
from warcmill.storage.s3_errors import Refused
from warcmill.storage.s3_reader import RangeReader
from warcmill.storage.s3_upload import Upload
from warcmill.storage.store import Entry, NotFound, Sink, check_range, checked_key, checked_prefix

if TYPE_CHECKING:
    from pyarrow.fs import FileSystem

_DELETES_PER_REQUEST = 1000


class S3Store:
    """See `Store` for what each method promises. A failing request is tried again for `patience` seconds."""

    def __init__(self, bucket: str, prefix: str, endpoint: str | None = None, patience: float = 20.0) -> None:
        # Settled here, so that it travels with the pickle to executors whose environment lacks it.
        endpoint = endpoint or os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL") or None
        self._bucket = Bucket(bucket, endpoint, patience)
        if prefix and any(part in ("", ".", "..") for part in prefix.split("/")):
            raise UsageError(f"The S3 prefix {prefix!r} has an empty, '.' or '..' part. Leave that part out.")
        self._root = f"{prefix}/" if prefix else ""
        self.location = self._bucket.url(self._root)

    def __repr__(self) -> str:
        return f"S3Store({self.location!r})"

    def url(self, key: str) -> str:
        return self._bucket.url(self._folder(key))

    def local_path(self, key: str) -> None:
        checked_prefix(key)

    def read(self, key: str, offset: int = 0, length: int | None = None) -> bytes:
        check_range(key, offset, length)
        return self._bucket.read(self._key(key), offset, length)

    def open(self, key: str) -> BinaryIO:
        return io.BufferedReader(RangeReader(self._bucket, self._key(key)))

    def write(self, key: str, data: bytes | memoryview, *, durable: bool = True) -> None:
        with self.writer(key) as sink:
            sink.write(data)

    def create(self, key: str, data: bytes | memoryview) -> bool:
        key, token = self._key(key), uuid.uuid4().hex
        try:
            self._bucket.call(
                "write", "put_object", Key=key, Body=bytes(data), IfNoneMatch="*", Metadata={WRITE_TOKEN: token}
            )
        except Refused as refused:
            if refused.code != "PreconditionFailed":
                raise
            # What is in the way may be our own first try, whose answer was lost.
            return self._bucket.was_written_by(key, token)
        return True

    @contextmanager
    def writer(self, key: str) -> Iterator[BinaryIO]:
        with Upload(self._bucket, self._key(key)) as upload, Sink(upload.append) as sink:
            yield cast(BinaryIO, sink)
            sink.check_complete()

    def compose(self, key: str, sources: Sequence[str]) -> None:
        with Upload(self._bucket, self._key(key)) as upload:
            for source in sources:
                upload.append_object(self._key(source))

    def exists(self, key: str) -> bool:
        try:
            self._bucket.status(self._key(key))
        except NotFound:
            return False
        return True

    def list(self, prefix: str, start_after: str | None = None) -> builtins.list[Entry]:
        after = {"StartAfter": self._root + start_after} if start_after else {}
        return sorted(
            Entry(item["Key"].removeprefix(self._root), item["Size"], item["LastModified"].timestamp())
            for item in self._listing("Contents", Prefix=self._folder(prefix), **after)
            if not item["Key"].endswith("/")  # Consoles and Hadoop leave such markers for folders.
        )

    def folders(self, prefix: str) -> builtins.list[str]:
        folder = self._folder(prefix)
        found = self._listing("CommonPrefixes", Prefix=folder, Delimiter="/")
        return sorted({item["Prefix"][len(folder) : -1] for item in found} - {""})

    def delete(self, keys: Iterable[str]) -> None:
        objects = [{"Key": self._key(key)} for key in keys]
        for start in range(0, len(objects), _DELETES_PER_REQUEST):
            # Alone, a key that failed is retried and explained like any request.
            for failed in self._delete_batch(objects[start : start + _DELETES_PER_REQUEST]):
                self._bucket.call("delete", "delete_object", Key=failed["Key"])

    def sweep(self, older_than: float) -> int:
        cutoff = self.now() - older_than
        return sum(self._abort_if_idle(upload, cutoff) for upload in self.unfinished_uploads() or ())

    def unfinished_uploads(self) -> builtins.list[dict[str, Any]] | None:
        """The multipart uploads under the root, or None where the server or our rights give no list of them."""
        uploads: builtins.list[dict[str, Any]] = []
        markers: dict[str, str] = {}
        while True:
            try:
                # The whole bucket's, because MinIO takes a prefix here for one object's name and finds nothing.
                page = self._bucket.call("list the uploads in", "list_multipart_uploads", **markers)
            except Refused as refused:
                if refused.is_unavailable:
                    return None
                raise
            uploads += (upload for upload in page.get("Uploads", ()) if upload["Key"].startswith(self._root))
            if not page.get("IsTruncated"):
                return uploads
            markers = {"KeyMarker": page["NextKeyMarker"], "UploadIdMarker": page["NextUploadIdMarker"]}

    def now(self) -> float:
        try:
            return parsedate_to_datetime(self._answer_headers()["date"]).timestamp()
        except (KeyError, ValueError):
            raise StorageError(f"The server of {self.location} sends no Date header. Check the endpoint.") from None

    def arrow_filesystem(self) -> tuple[FileSystem, str]:
        # pyarrow's own client and not a PyFileSystem over `open`: Arrow's threads go on reading ahead after a LIMIT,
        # and abort the process if they call into Python while it exits.
        # Our own request comes first, so that a missing bucket or a wrong key is explained in our words.
        region = self._answer_headers().get("x-amz-bucket-region")
        filesystem = clients_for(self._bucket.endpoint).arrow_filesystem(self._bucket.name, region)
        return filesystem, self.location.removeprefix("s3://")

    def _answer_headers(self) -> dict[str, str]:
        answer = self._bucket.call("list", "list_objects_v2", Prefix=self._root, MaxKeys=1)
        return answer["ResponseMetadata"]["HTTPHeaders"]

    def _key(self, key: str) -> str:
        return self._root + checked_key(key)

    def _folder(self, prefix: str) -> str:
        return self._root + checked_prefix(prefix)

    def _listing(self, field: str, **arguments: str) -> Iterator[dict[str, Any]]:
        while True:
            page = self._bucket.call("list", "list_objects_v2", **arguments)
            yield from page.get(field, ())
            if not page.get("IsTruncated"):
                return
            arguments["ContinuationToken"] = page["NextContinuationToken"]

    def _delete_batch(self, objects: builtins.list[dict[str, str]]) -> builtins.list[dict[str, str]]:
        """Returns those that are left: a batch succeeds even if some of its keys fail."""
        try:
            answer = self._bucket.call("delete in", "delete_objects", Delete={"Objects": objects, "Quiet": True})
        except Refused as refused:
            if refused.is_unavailable:
                return objects
            raise
        return answer.get("Errors", [])

    def _abort_if_idle(self, upload: dict[str, Any], cutoff: float) -> bool:
        which = {"Key": upload["Key"], "UploadId": upload["UploadId"]}
        try:
            parts = self._bucket.call("list the parts of", "list_parts", **which).get("Parts", ())
            active = max([upload["Initiated"], *(part["LastModified"] for part in parts)])
            if int(active.timestamp()) > cutoff:  # `now` has whole seconds only.
                return False
            self._bucket.call("abandon", "abort_multipart_upload", **which)
        except Refused as refused:
            if refused.code != "NoSuchUpload" and not refused.is_unavailable:
                raise
            return False
        return True
