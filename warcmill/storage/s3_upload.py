"""One object, sent in parts. S3 shows nothing of it until the `with` block ends well."""

import uuid
from contextlib import suppress
from dataclasses import replace
from typing import Any

from warcmill.errors import StorageError
from warcmill.storage.s3_bucket import WRITE_TOKEN, Bucket
from warcmill.storage.s3_errors import Refused

# R2 takes only parts of one size, the last excepted. S3 wants at least 5 MiB, and no more than 10,000.
_PART = 8 << 20
_MAX_PARTS = 10_000


class Upload:
    """Holds at most one part in memory. An object smaller than that costs a single PUT."""

    def __init__(self, bucket: Bucket, key: str) -> None:
        self._bucket = bucket
        self._key = key
        self._token = uuid.uuid4().hex
        self._id: str | None = None
        self._parts: list[dict[str, Any]] = []
        self._pending = bytearray()

    def __enter__(self) -> "Upload":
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
            room = _PART - len(self._pending)
            self._pending += rest[:room]
            if len(rest) >= room:
                self._send_pending()
            rest = rest[room:]

    def append_object(self, source: str) -> None:
        """Copy inside the server each part that lies within the source. Only the ends pass through this machine."""
        size, etag, _ = self._bucket.status(source)
        top_up = -len(self._pending) % _PART
        starts = range(top_up, size - _PART + 1, _PART)
        if not starts:
            self.append(self._bucket.read(source, 0, None, etag))
            return
        if top_up:
            self.append(self._bucket.read(source, 0, top_up, etag))
        for start in starts:
            self._send_part(
                "upload_part_copy",
                CopySource={"Bucket": self._bucket.name, "Key": source},
                CopySourceRange=f"bytes={start}-{start + _PART - 1}",
            )
        # R2 takes no condition on a copy. So the last byte copied is read with the rest, and the condition is on that.
        self.append(self._bucket.read(source, starts[-1] + _PART - 1, None, etag)[1:])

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
                f"{_PART * _MAX_PARTS >> 30} GiB here. Write it to a folder."
            )
        answer = self._call(operation, UploadId=self._id, PartNumber=number, **arguments)
        self._parts.append({"PartNumber": number, "ETag": answer.get("CopyPartResult", answer)["ETag"]})

    def _finish(self) -> None:
        if self._id is None:
            self._call("put_object", Body=bytes(self._pending))
            return
        if self._pending:
            self._send_pending()
        try:
            self._call("complete_multipart_upload", UploadId=self._id, MultipartUpload={"Parts": self._parts})
        except Refused as refused:
            # If the answer to our first try was lost, the second finds the upload gone and the object there.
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
