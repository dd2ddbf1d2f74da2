import io
import random
import subprocess
import sys
import zipfile
from datetime import datetime

import openpyxl
import pytest

from tests.support import documents as made
from tests.support.documents import DOCX, ODT, PDF, PPTX, XLSX, paragraph
from warcmill.fetch.parsing.page_parser import with_languages
from warcmill.parse import sniff_type
from warcmill.parse.documents import document_parser
from warcmill.parse.documents.isolated import read_document

GERMAN = "Der Hafen ist im Winter geschlossen, und die Fähre fährt nur an Werktagen."
RTF = "application/rtf"


def xlsx():
    book = openpyxl.Workbook()
    book.active.title = "Fares"
    book.active.append(["Ferry", None, 0.1 + 0.2, datetime(2024, 5, 1)])
    book.create_sheet("Notes")["C9"] = "Cash only"
    book.save(file := io.BytesIO())
    return file.getvalue()


WORD_BODY = (
    paragraph("One w", "ord")
    + "<w:p><w:r><w:t>a</w:t><w:tab/><w:t>b</w:t><w:instrText>PAGE</w:instrText></w:r>"
    + "<w:del><w:r><w:t>deleted</w:t></w:r></w:del></w:p>"
    + f"<mc:Choice>{paragraph('Boxed')}</mc:Choice><mc:Fallback>{paragraph('Boxed')}</mc:Fallback>"
    + f"<w:tbl><w:tr><w:tc>{paragraph('left')}</w:tc><w:tc>{paragraph('right')}</w:tc></w:tr></w:tbl>"
)
OPEN_BODY = (
    "<text:h>Head</text:h><text:p>a<text:s/>b <text:span>c</text:span>d<text:line-break/>e</text:p>"
    "<table:table-row><table:table-cell><text:p>1</text:p></table:table-cell>"
    "<table:table-cell><text:p>2</text:p></table:table-cell></table:table-row>"
)
SAMPLES = {
    PDF: (made.pdf("First\nA har-\nbour", "Grüße", title="Tides"), "Tides\nFirst\nA harbour\nGrüße\n"),
    DOCX: (made.docx(WORD_BODY, "Tides", "A note"), "Tides\nOne word\na b\nBoxed\nleft right\nA note\n"),
    PPTX: (made.pptx("Last", "First", order=[1, 0]), "First\nLast\n"),
    XLSX: (xlsx(), "Fares\nFerry 0.3 2024-05-01\nNotes\nCash only\n"),
    ODT: (made.odt(OPEN_BODY, "Head"), "Head\na b cd\ne\n1 2\n"),
    RTF: (rb"{\rtf1\ansi\ansicpg1251{\fonttbl{\f0 Arial;}}\'c4\'e0\par \u-10179?\u-8704?}", "Да\n😀\n"),
    "text/plain": ("  one \t two\r\n\r\nGrüße\n".encode("utf-16"), "one two\nGrüße\n"),
}


def parse(mime, body):
    return document_parser(mime)(body, None)


@pytest.mark.parametrize("mime", SAMPLES)
def test_each_type_is_known_without_a_label_and_gives_its_text(mime):
    body, text = SAMPLES[mime]
    assert sniff_type("application/octet-stream", body) == mime
    page = parse(mime, body)
    assert (page.text, page.parse_error) == (text, None)


def test_a_zip_file_that_holds_a_document_is_none():
    assert sniff_type(None, made.zipped({"a.docx": SAMPLES[DOCX][0]}, zipfile.ZIP_STORED)) == "application/zip"
    assert sniff_type("application/msword", SAMPLES[DOCX][0]) == DOCX


def test_a_pdf_has_links_and_a_language():
    page = parse(PDF, made.pdf(f"Fahrplan\n{GERMAN}", link="../plan?a=1"))
    assert (page.links, with_languages(page).languages[0].code) == ([("../plan?a=1", "Fahrplan", False)], "deu")


def test_plain_text_takes_its_charset_from_the_header_and_never_from_markup_that_it_quotes():
    assert document_parser("text/plain")("Да".encode("koi8-r"), "text/plain; charset=koi8-r").text == "Да\n"
    assert parse("text/plain", "<meta charset=koi8-r> Grüße".encode()).text.endswith("Grüße\n")


LAUGHS = '<!DOCTYPE d [<!ENTITY a0 "ha">' + "".join(f'<!ENTITY a{n + 1} "{f"&a{n};" * 10}">' for n in range(9)) + "]>"
FAULTS = {
    "locked PDF": (PDF, made.encrypted_pdf, "encrypted"),
    "cut PDF": (PDF, lambda: SAMPLES[PDF][0][:500], "truncated"),
    "scan": (PDF, lambda: made.pdf(""), "no text"),
    "error page": (PDF, lambda: b"<html>Sign in", "damaged"),
    "cut docx": (DOCX, lambda: SAMPLES[DOCX][0][:-200], "truncated"),
    "locked docx": (DOCX, lambda: b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "encrypted"),
    "locked odt": (ODT, lambda: made.odt("", manifest="<encryption-data/>"), "encrypted"),
    "zip bomb": (XLSX, lambda: made.zipped({"xl/workbook.xml": bytes(101 << 20)}), "too large"),
    "bzip2": (DOCX, lambda: made.docx("", method=zipfile.ZIP_BZIP2), "damaged"),
    "one slide for ever": (PPTX, lambda: made.pptx(f"<!--{' ' * 2**20}-->", order=[0] * 200), "too large"),
    "entities": (DOCX, lambda: made.docx(paragraph("&a9;"), prologue=LAUGHS), "entities"),
    "binary": ("text/plain", lambda: random.Random(1).randbytes(5000), "no text"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_file_that_cannot_be_read_says_why(name):
    mime, make, reason = FAULTS[name]
    page = parse(mime, make())
    assert (page.parse_error.partition(":")[0], page.text) == (reason, "")


def test_entities_behind_a_long_comment_are_not_expanded_either(tmp_path):
    (secret := tmp_path / "secret").write_text("secret")
    outside = f'<!DOCTYPE d [<!ENTITY a9 SYSTEM "{secret.as_uri()}">]>'
    for definitions in LAUGHS, outside:
        page = parse(DOCX, made.docx(paragraph("&a9;"), prologue=f"<!--{' ' * 2000}-->{definitions}"))
        assert (page.parse_error.partition(":")[0], page.text) == ("entities", "")


def test_what_comes_before_a_limit_is_kept(monkeypatch):
    monkeypatch.setattr("warcmill.parse.documents.pdf.MAX_PAGES", 2)
    page = parse(PDF, made.pdf("one", "two", "three"))
    assert (page.text, page.parse_error) == ("one\ntwo\n", "too long: only the first 2 of 3 pages were read")
    monkeypatch.setattr("warcmill.parse.documents.builder.MAX_CHARACTERS", 6)
    page = parse("text/plain", b"one two three")
    assert (page.text, page.parse_error) == ("one tw\n", "too long: only the first 6 characters were read")


@pytest.mark.parametrize("mime", SAMPLES)
def test_any_damage_gives_a_page_that_can_be_stored(mime):
    chance = random.Random(mime)
    for _ in range(60):
        body = bytearray(SAMPLES[mime][0])
        for _ in range(chance.randint(1, 5)):
            body[chance.randrange(len(body))] = chance.randrange(256)
        page = parse(mime, bytes(body[: chance.choice([len(body), chance.randrange(len(body))])]))
        assert b"\0" not in f"{page.title}{page.text}{page.parse_error}".encode()


def test_outside_a_crawl_an_endless_file_costs_only_itself():
    assert read_document(PDF, made.endless_pdf(), None, timeout=0.3).parse_error == "the parser ran out of time"
    assert read_document(PDF, SAMPLES[PDF][0], None).text == SAMPLES[PDF][1]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits memory")
def test_a_file_that_unfolds_to_gigabytes_is_stopped():
    assert read_document(PDF, made.swelling_pdf(), None).parse_error.startswith("the parser crashed")


def test_the_parser_process_starts_without_the_libraries():
    probe = "import sys, warcmill.worker, warcmill.fetch.parsing.page_parser\n"
    probe += "print({'pypdfium2', 'openpyxl', 'striprtf'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True) == "set()\n"
