import codecs

import pytest
import webencodings

from warcmill.parse import parse_html
from warcmill.parse.charset import declared_encoding

RUSSIAN = "Широкая электрификация южных губерний даст мощный толчок подъёму сельского хозяйства."
JAPANESE = "これは日本語で書かれた文章です。文字コードは宣言されていませんが、推測することができます。"
KOREAN = "이 문서는 한국어로 작성되었습니다. 문자 인코딩은 선언되지 않았지만 추측할 수 있습니다."
FRENCH = "Le garçon a mangé une crème brûlée à côté de la fenêtre, près du théâtre."


@pytest.mark.parametrize(
    ("body", "label", "charset", "text"),
    [
        (b"\xef\xbb\xbf<p>caf\xc3\xa9", "koi8-r", "UTF-8", "café"),
        (codecs.BOM_UTF16_BE + "<p>café".encode("utf-16-be"), "utf-8", "UTF-16BE", "café"),
        (b"<meta charset=utf-8><p>\xe4\xe0", '"Windows-1251"', "windows-1251", "да"),
        (b"<meta charset=utf-8><p>caf\xc3\xa9", "utf-88", "UTF-8", "café"),
        (b"<meta charset=utf-16><p>plain", None, "UTF-8", "plain"),
        (b"<meta charset=latin1><p>\x93a\x94", None, "windows-1252", "“a”"),
        (b"<meta charset=gb2312><p>\x88\xd2\x81\x30\x8a\x31", None, "GBK", "堃ä"),
        (b"<meta charset=sjis><p>\x87\x40", None, "Shift_JIS", "①"),
        (b"<meta charset=euc-jp><p>\xad\xa1", None, "EUC-JP", "①"),
        (b"<meta charset=euc-kr><p>\x8c\x63", None, "EUC-KR", "똠"),
        (b"<meta charset=rot13><p>plain", None, "UTF-8", "plain"),
        (b"<!--<meta charset=koi8-r>--><p>caf\xc3\xa9", None, "UTF-8", "café"),
        (b" " * 5000 + b"<META CHARSET=KOI8-R><p>\xc4\xc1", None, "KOI8-R", "да"),
        (b'<?xml version="1.0" encoding="iso-8859-2"?><p>\xb1', None, "ISO-8859-2", "ą"),
        (b"<p>a\xffb", "utf-8", "UTF-8", "a\ufffdb"),
        ("<p>привет мир".encode()[:-1], None, "UTF-8", "привет ми\ufffd"),
        ("<p>привет".encode() + b"\xa0", None, "UTF-8", "привет\ufffd"),
        (b"<p>caf\xe9", None, "windows-1252", "café"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_mark_then_header_then_meta_then_utf8(body, label, charset, text):
    page = parse_html(body, f"text/html; charset={label}" if label else "text/html")
    assert (page.charset, page.text) == (charset, text + "\n")


@pytest.mark.parametrize(
    ("text", "codec"),
    [(RUSSIAN, "cp1251"), (RUSSIAN, "koi8-r"), (FRENCH, "cp1252"), (KOREAN, "cp949")]
    + [(JAPANESE, codec) for codec in ("shift_jis", "euc-jp", "iso2022_jp")],
    ids=lambda value: value if value.isascii() else "",
)
def test_an_undeclared_encoding_is_guessed_even_after_a_long_script(text, codec):
    body = f"<script>{'var x = 1;' * 20_000}</script><p>{text}".encode(codec)
    assert parse_html(body, None).text == text + "\n"


@pytest.mark.parametrize("label", sorted(set(webencodings.LABELS.values())))
def test_every_encoding_decodes_any_bytes_and_has_a_query_codec(label):
    page = parse_html(bytes(range(256)), f"text/html;charset={label}")
    assert page.charset.lower() == label or label == "utf-8"  # which these bytes contradict
    assert "a=1".encode(page.codec) == b"a=1"


def test_html5lib_prescans(shared_sets):
    wrong, count = [], 0
    for path in sorted((shared_sets / "html5lib-encoding").glob("*.dat")):
        for case in path.read_bytes().split(b"#data\n")[1:]:
            document, label = case.split(b"#encoding\n")
            count += 1
            if (declared_encoding(document, None) or "windows-1252") != webencodings.lookup(label.decode()).name:
                wrong.append(document[-200:])
    assert count > 80
    assert wrong == []
