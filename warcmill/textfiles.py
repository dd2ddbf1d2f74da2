"""Reads the text files that users write: UTF-8, UTF-16, UTF-32 or Windows-1252, with any line ends.

No other code page is guessed. On a file with a few non-ASCII words, statistical detectors often pick the wrong one.
"""

import codecs
import json
import os
import re
from collections.abc import Iterable
from pathlib import Path

from resiliparse.parse.encoding import bytes_to_str

from warcmill.errors import UsageError

MAX_TEXT_FILE_BYTES = 16 << 20
# On a cluster, it names the folder under which files from the user's machine lie, each at its full path.
SENT_FILES = "WARCMILL_SENT_FILES"

# Cyrillic, Greek, Hebrew or Arabic, when read as Windows-1252: a word of nothing but accented letters.
_GARBLED_WORD = re.compile(r"(?<![A-Za-zÀ-ÿ\[])[À-ÿ]{2,}(?![A-Za-zÀ-ÿ\]])")
_COMMENT = re.compile(r"(?:^\s*#|\s#\s).*")  # A garbled comment does no harm.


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
    return checked_text(data, f"The {what} {path}")


def checked_text(data: bytes, name: str) -> str:
    """A file's text. Raises UsageError, starting with `name`, if it is binary or would be misread."""
    text = decode_text(data)
    if "\0" in text:
        raise UsageError(f"{name} is not text. Save it as plain text.")
    raw_lines = split_lines(b"".join(ascii_compatible(data, [data])))
    for number, (line, raw) in enumerate(zip(text.split("\n"), raw_lines, strict=True), 1):
        if (word := _GARBLED_WORD.search(_COMMENT.sub("", line))) and word[0].encode() not in raw:
            raise UsageError(
                f"{name} is in an encoding that warcmill does not read, such as Windows-1251: "
                f"line {number} comes out as {word[0][:40]!r}. Save it as UTF-8."
            )
    return text


def decode_text(data: bytes) -> str:
    """A whole file's text, with no byte-order mark and with LF for every line end."""
    return "\n".join(map(decode_line, split_lines(b"".join(ascii_compatible(data, [data])))))


def decode_line(line: bytes) -> str:
    """One line's text. Lines are decoded apart, since a list may be pasted together from UTF-8 and Windows-1252."""
    return bytes_to_str(line, errors="replace").replace("\ufeff", "")


def ascii_compatible(start: bytes, chunks: Iterable[bytes]) -> Iterable[bytes]:
    """The chunks of the file that begins with `start`, with UTF-16 or UTF-32 turned into UTF-8."""
    encoding = json.detect_encoding(start)  # It serves for any text that starts with a byte-order mark or ASCII.
    return chunks if "utf-8" in encoding else map(str.encode, codecs.iterdecode(chunks, encoding, "replace"))


def split_lines(data: bytes) -> list[bytes]:
    """Splits at any line end. CR CR LF is one: Windows makes it of a CRLF written in text mode."""
    return data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n").split(b"\n")


def printable(text: str) -> str:
    """A line of a file with its control characters escaped, for quoting in a message."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def is_hidden(relative_path: str) -> bool:
    """Whether a file in a folder is ignored: Hadoop's _SUCCESS and .crc files, .git, and Office's ~$ files."""
    return any(part.startswith((".", "_", "~$")) for part in relative_path.split("/"))
