"""Common Crawl's files as bytes: WARC, WAT, WET and their layout. Nothing here opens a file or reads the clock.

The validator is in `warcmill.archive.check`, apart, because it imports warcio.
"""

from warcmill.archive.buffer import ArchiveInfo
from warcmill.archive.derived import Derived, DerivedWriter, derive
from warcmill.archive.layout import SUBSETS, file_key, file_name, paths_files
from warcmill.archive.reader import DamagedArchiveError, read_capture, read_records, read_rendering
from warcmill.archive.warc_record import StoredRecord
from warcmill.archive.writer import ArchiveWriter, EarlierCapture, Written

__all__ = [
    "SUBSETS",
    "ArchiveInfo",
    "ArchiveWriter",
    "DamagedArchiveError",
    "Derived",
    "DerivedWriter",
    "EarlierCapture",
    "StoredRecord",
    "Written",
    "derive",
    "file_key",
    "file_name",
    "paths_files",
    "read_capture",
    "read_records",
    "read_rendering",
]
