"""Text files as people save them: any of the usual encodings, any line ends."""

import codecs
import os
from pathlib import Path

from warcmill.errors import UsageError

MAX_TEXT_FILE_BYTES = 16 << 20
# On a cluster, it names the folder under which files from the user's machine lie, each at its full path.
SENT_FILES = "WARCMILL_SENT_FILES"

# UTF-32 first, because its little-endian mark starts with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_SAMPLE_BYTES = 4096
_STRAY_BYTES = "warcmill.cp1252"


def on_this_machine(path: str) -> str:
    """Where to read a file that a setting names: at the copy that was sent to this machine, if there is one."""
    folder = os.environ.get(SENT_FILES)
    return copy if folder and os.path.isfile(copy := folder + os.path.normpath(path)) else path


def read_text_file(path: Path, what: str) -> str:
    """A small local file's text. `what` names it in messages, as in "rule file"."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_TEXT_FILE_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Cannot read the {what} {path}: {error.strerror}. Check the path.") from None
    if len(data) > MAX_TEXT_FILE_BYTES:
        raise UsageError(f"The {what} {path} is over the limit of {MAX_TEXT_FILE_BYTES >> 20} MiB. Check the path.")
    text = decode_text(data)
    if "\0" in text:
        raise UsageError(f"The {what} {path} is not text. Save it as plain text.")
    return text


def decode_text(data: bytes) -> str:
    """A whole file's text, with no byte-order mark and with LF for every line end."""
    return unify_line_ends(text_decoder(data).decode(data, final=True)).lstrip("\ufeff")


def text_decoder(start: bytes) -> codecs.IncrementalDecoder:
    """A decoder that never fails, for the file that begins with `start`. It keeps byte-order marks and line ends."""
    if encoding := wide_encoding(start):
        return codecs.getincrementaldecoder(encoding)("replace")
    # Falling back byte by byte suits a stream, and a list pasted together from files in both encodings.
    return codecs.getincrementaldecoder("utf-8")(_STRAY_BYTES)


def unify_line_ends(text: str) -> str:
    """CR CR LF is one line end: Windows makes it of a CRLF written in text mode."""
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def printable(text: str) -> str:
    """A line of a file with its control characters escaped, for quoting in a message."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def wide_encoding(start: bytes) -> str | None:
    """The UTF-16 or UTF-32 codec for the file that begins with `start`, if it needs one."""
    for mark, encoding in _MARKS:
        if start.startswith(mark):
            return encoding
    # In UTF-16 every other byte of ASCII is zero, and URLs, rules and settings are largely ASCII.
    sample = start[:_SAMPLE_BYTES]
    even, odd = sample[0::2].count(0), sample[1::2].count(0)
    if max(even, odd) * 8 > len(sample) > 1 and min(even, odd) * 8 < max(even, odd):
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _as_cp1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(_STRAY_BYTES, _as_cp1252)


def is_hidden(relative_path: str) -> bool:
    """Whether reading a folder passes a file over: Hadoop's _SUCCESS and .crc files, .git, and Office's ~$ files."""
    return any(part.startswith((".", "_", "~$")) for part in relative_path.split("/"))
