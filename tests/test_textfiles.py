import pytest

from warcmill.errors import UsageError
from warcmill.textfiles import MAX_TEXT_FILE_BYTES, decode_text, printable, read_text_file

TEXT = "# “café”\nhttp://a.test/\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", "\r\r\n"])
def test_every_way_of_saving_gives_the_same_text(encoding, line_end):
    assert decode_text(TEXT.replace("\n", line_end).encode(encoding)) == TEXT


def test_parts_in_two_encodings():
    assert decode_text(TEXT.encode() + TEXT.encode("cp1252")) == TEXT * 2


def test_printable_escapes_only_what_a_terminal_would_obey():
    assert printable("é\x1b[2J\u202e") == r"é\x1b[2J\u202e"


def test_reading_a_file(tmp_path):
    (tmp_path / "f").write_text(TEXT, "utf-16")
    assert read_text_file(tmp_path / "f", "rule file") == TEXT


@pytest.mark.parametrize(("size", "message"), [(None, "No such"), (9, "not text"), (MAX_TEXT_FILE_BYTES + 1, "limit")])
def test_a_file_that_cannot_be_used_is_named(tmp_path, size, message):
    if size:
        (tmp_path / "f").write_bytes(bytes(size))
    with pytest.raises(UsageError, match=f"rule file .*f.*{message}"):
        read_text_file(tmp_path / "f", "rule file")


def read(tmp_path, text, encoding):
    (tmp_path / "f").write_bytes(text.encode(encoding))
    return read_text_file(tmp_path / "f", "rule file")


@pytest.mark.parametrize("text", [">bücher.test", "£5 – €6", "ação", "à côté", "[äöüß]", "créée", "+.", ""])
@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16-le", "utf-16-be"])
def test_a_short_file_is_not_misread(tmp_path, text, encoding):
    assert read(tmp_path, text, encoding) == text


@pytest.mark.parametrize("line", ["-/корзина", ">пример.рф", "-/да/", "brand = '//th[. = \"Марка\"]'"])
@pytest.mark.parametrize("encoding", ["cp1251", "koi8-r"])
def test_another_code_page_is_refused_with_its_line(tmp_path, line, encoding):
    with pytest.raises(UsageError, match=r"rule file .*f is in an encoding .* line 2 .* Save it as UTF-8"):
        read(tmp_path, f"# rules\n{line}\n", encoding)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_any_word_is_accepted_in_unicode(tmp_path, encoding):
    assert read(tmp_path, "þú корзина", encoding) == "þú корзина"


def test_comments_may_be_in_any_code_page(tmp_path):
    assert read(tmp_path, "#корзина\n-/cart\n+.", "cp1251").endswith("\n-/cart\n+.")
