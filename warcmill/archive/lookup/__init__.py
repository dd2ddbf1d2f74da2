"""Finds captures through the ZipNum indexes and reads them, in a folder or on S3. It starts no JVM."""

from warcmill.archive.index.cdxj import IndexEntry
from warcmill.archive.lookup.archive import Archive, Capture, PageCount
from warcmill.archive.lookup.query import Query

__all__ = ["Archive", "Capture", "IndexEntry", "PageCount", "Query"]
