"""A store under a prefix of an S3 bucket."""

from __future__ import annotations

import builtins
import io
import os
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING, Any, BinaryIO, cast

from warcmill.errors import StorageError, UsageError
from warcmill.storage.range_reader import RangeReader
from warcmill.storage.s3_bucket import WRITE_TOKEN, Bucket, clients_for
from warcmill.storage.s3_errors import Refused
from warcmill.storage.store import Entry, NotFound, Sink, check_range, checked_key, checked_prefix

if TYPE_CHECKING:
    from pyarrow.fs import FileSystem

_DELETES_PER_REQUEST = 1000
_MAX_WINDOW = 8 << 20


class S3Store:
    """A `Store` on S3. A failing request is tried again for `patience` seconds."""

    def __init__(self, bucket: str, prefix: str, endpoint: str | None = None, patience: float = 20.0) -> None:
        # Settled here, so that it travels with the pickle to executors whose environment lacks it.
        endpoint = endpoint or os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL") or None
        self._bucket = Bucket(bucket, endpoint, patience)
        if prefix and any(part in ("", ".", "..") for part in prefix.split("/")):
            raise UsageError(f"The S3 prefix {prefix!r} has an empty, '.' or '..' part. Leave that part out.")
        self._root = f"{prefix}/" if prefix else ""
        self.location = self._bucket.url(self._root)

    def url(self, key: str) -> str:
        return self._bucket.url(self._folder(key))

    def local_path(self, key: str) -> None:
        checked_prefix(key)

    def read(self, key: str, offset: int = 0, length: int | None = None) -> bytes:
        check_range(key, offset, length)
        return self._bucket.read(self._key(key), offset, length)

    def open(self, key: str) -> BinaryIO:
        key = self._key(key)
        size, etag, _ = self._bucket.status(key)
        raw = RangeReader(lambda at, length: (self._bucket.read(key, at, length, etag), at, size), _MAX_WINDOW, size)
        return io.BufferedReader(raw)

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
            # What is in the way may be our own first try, whose response was lost.
            return self._bucket.was_written_by(key, token)
        return True

    @contextmanager
    def writer(self, key: str, *, large: bool = False) -> Iterator[BinaryIO]:
        part = _LARGE_PART if large else _PART
        with _Upload(self._bucket, self._key(key), part) as upload, Sink(upload.append) as sink:
            yield cast(BinaryIO, sink)
            sink.check_complete()

    def compose(self, key: str, sources: Sequence[str]) -> None:
        with _Upload(self._bucket, self._key(key), _PART) as upload:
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
            return parsedate_to_datetime(self._response_headers()["date"]).timestamp()
        except (KeyError, ValueError):
            raise StorageError(f"The server of {self.location} sends no Date header. Check the endpoint.") from None

    def arrow_filesystem(self) -> tuple[FileSystem, str]:
        # pyarrow's own client and not a PyFileSystem over `open`: Arrow's threads go on reading ahead after a LIMIT,
        # and abort the process if they call into Python while it exits.
        # Our own request comes first, so that a missing bucket or a wrong key is explained in our words.
        region = self._response_headers().get("x-amz-bucket-region")
        filesystem = clients_for(self._bucket.endpoint).arrow_filesystem(self._bucket.name, region)
        return filesystem, self.location.removeprefix("s3://")

    def _response_headers(self) -> dict[str, str]:
        response = self._bucket.call("list", "list_objects_v2", Prefix=self._root, MaxKeys=1)
        return response["ResponseMetadata"]["HTTPHeaders"]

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
            response = self._bucket.call("delete in", "delete_objects", Delete={"Objects": objects, "Quiet": True})
        except Refused as refused:
            if refused.is_unavailable:
                return objects
            raise
        return response.get("Errors", [])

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


# R2 takes only parts of one size, the last excepted. S3 wants at least 5 MiB, and no more than 10,000.
_PART, _LARGE_PART = 8 << 20, 64 << 20
_MAX_PARTS = 10_000


class _Upload:
    """Writes one object, which shows only if the block ends well. It holds one part; a smaller object is one PUT."""

    def __init__(self, bucket: Bucket, key: str, part: int) -> None:
        self._bucket = bucket
        self._key = key
        self._part = part  # its size
        self._token = uuid.uuid4().hex
        self._id: str | None = None
        self._parts: list[dict[str, Any]] = []
        self._pending = bytearray()

    def __enter__(self) -> _Upload:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        try:
            if error_type is None:
                self._finish()
        finally:
            self._abort()

    def append(self, data: bytes | memoryview) -> None:
        rest = memoryview(data)
        while rest:
            room = self._part - len(self._pending)
            self._pending += rest[:room]
            if len(rest) >= room:
                self._send_pending()
            rest = rest[room:]

    def append_object(self, source: str) -> None:
        """Copy inside the server each part that lies within the source. Only the ends pass through this machine."""
        size, etag, _ = self._bucket.status(source)
        top_up = -len(self._pending) % self._part
        starts = range(top_up, size - self._part + 1, self._part)
        if not starts:
            self.append(self._bucket.read(source, 0, None, etag))
            return
        if top_up:
            self.append(self._bucket.read(source, 0, top_up, etag))
        for start in starts:
            self._send_part(
                "upload_part_copy",
                CopySource={"Bucket": self._bucket.name, "Key": source},
                CopySourceRange=f"bytes={start}-{start + self._part - 1}",
            )
        # R2 takes no condition on a copy. So the last byte copied is read with the rest, and the condition is on that.
        self.append(self._bucket.read(source, starts[-1] + self._part - 1, None, etag)[1:])

    def _send_pending(self) -> None:
        self._send_part("upload_part", Body=bytes(self._pending))
        self._pending.clear()

    def _send_part(self, operation: str, **arguments: Any) -> None:
        if self._id is None:
            self._id = self._call("create_multipart_upload", Metadata={WRITE_TOKEN: self._token})["UploadId"]
        number = len(self._parts) + 1
        if number > _MAX_PARTS:
            raise StorageError(
                f"Cannot write {self._bucket.url(self._key)}: a file on S3 can have at most "
                f"{self._part * _MAX_PARTS >> 30} GiB here. Write it to a folder."
            )
        response = self._call(operation, UploadId=self._id, PartNumber=number, **arguments)
        self._parts.append({"PartNumber": number, "ETag": response.get("CopyPartResult", response)["ETag"]})

    def _finish(self) -> None:
        if self._id is None:
            self._call("put_object", Body=bytes(self._pending))
            return
        if self._pending:
            self._send_pending()
        try:
            self._call("complete_multipart_upload", UploadId=self._id, MultipartUpload={"Parts": self._parts})
        except Refused as refused:
            # If the response to our first try was lost, the second finds the upload gone and the object there.
            if refused.code != "NoSuchUpload" or not self._bucket.was_written_by(self._key, self._token):
                raise
        self._id = None

    def _abort(self) -> None:
        """Without waiting for a server that is down: `sweep` removes what is left."""
        if self._id is not None:
            with suppress(StorageError):
                hasty = replace(self._bucket, patience=0)
                hasty.call("abandon", "abort_multipart_upload", Key=self._key, UploadId=self._id)

    def _call(self, operation: str, **arguments: Any) -> dict[str, Any]:
        return self._bucket.call("write", operation, Key=self._key, **arguments)
