"""Parsers for PDF, office files and plain text. Each is imported when the first file of its type comes."""

from functools import cache
from importlib import import_module
from importlib.util import find_spec

from warcmill.confinement import growth_limit
from warcmill.parse.page import ParsedPage, Parser

NEEDS_EXTRA = "no reader: install one with `pip install pypdfium2 striprtf`"

# A PDF of 200 kB can unfold to gigabytes, and a cluster would then kill the whole executor.
_MAX_GROWTH = 1 << 30
_OOXML = "application/vnd.openxmlformats-officedocument."
_OPEN_DOCUMENT = "application/vnd.oasis.opendocument."
# The module, the function in it, and the library of the extra that it needs.
_PARSERS: dict[str, tuple[str, str, str | None]] = {
    "application/pdf": ("pdf", "parse_pdf", "pypdfium2"),
    "application/rtf": ("plain", "parse_rtf", "striprtf"),
    "text/plain": ("plain", "parse_plain", None),
    "text/markdown": ("plain", "parse_plain", None),
    f"{_OOXML}wordprocessingml.document": ("office", "parse_docx", None),
    f"{_OOXML}presentationml.presentation": ("office", "parse_pptx", None),
    f"{_OOXML}spreadsheetml.sheet": ("office", "parse_xlsx", None),
    f"{_OPEN_DOCUMENT}text": ("office", "parse_open_document", None),
    f"{_OPEN_DOCUMENT}presentation": ("office", "parse_open_document", None),
    f"{_OPEN_DOCUMENT}spreadsheet": ("office", "parse_open_document", None),
}


def is_document(mime: str) -> bool:
    """Whether there is a document parser for this type."""
    return mime in _PARSERS


@cache
def lacks_reader(mime: str) -> bool:
    """Whether this type needs an optional library that is not installed."""
    library = _PARSERS[mime][2] if is_document(mime) else None
    return library is not None and find_spec(library) is None


def installed_libraries() -> list[str]:
    """The optional document libraries that are installed. A cluster is sent them, to match its driver."""
    return [library for mime, (_, _, library) in _PARSERS.items() if library and not lacks_reader(mime)]


def document_parser(mime: str) -> Parser:
    """The parser for a type. It runs in this process with no time limit; `isolated.read_document` has one."""
    if lacks_reader(mime):
        return lambda body, content_type: ParsedPage(charset="", parse_error=NEEDS_EXTRA)
    module, function, _ = _PARSERS[mime]
    return growth_limit(_MAX_GROWTH)(getattr(import_module(f"{__name__}.{module}"), function))
