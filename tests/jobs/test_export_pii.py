import pytest

from warcmill.jobs.export.pii import mask_pii


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("Mail ann.o'neil+x@mail.port.co.uk.", "Mail [EMAIL]."),
        (r"[ann\_lee@port.org](mailto:ann_lee%40port.org)", "[[EMAIL]](mailto:[EMAIL])"),
        ("jörg@bücher.de, ann@port.org까지", "[EMAIL], [EMAIL]까지"),
        ("Call (212) 555-0187, 212.555.0188 or 020 7946 0958.", "Call [PHONE], [PHONE] or [PHONE]."),
        ("Fax: +49 30 901820\nTel. +12125550187", "Fax: [PHONE]\nTel. [PHONE]"),
        ("[Call](tel:2125550187)", "[Call](tel:[PHONE])"),
        ("From 8.8.8.8:53 and [2606:4700::1111], or 93.184.216.34.", "From [IP]:53 and [[IP]], or [IP]."),
    ],
)
def test_masked(text, masked):
    assert mask_pii(text, "port.org", "eng") == masked


@pytest.mark.parametrize(
    "text",
    [
        "logo@2x.png, react@18.2.0, @property and a @ b",
        "127.0.0.1, 10.1.2.3, 192.0.2.7, 2001:db8::1, ::1, 224.0.0.1 and 255.255.255.0",
        "version 1.2.3.4, Section 9.7.3.1, 1.3.6.1.4.1 and 999.1.1.1",
        "## 9.7.3.1. Details",
        "2147483647 bytes, 3.141592653, 2,125,550,187 and ISBN 978-0-306-40615-7",
        "On 2024-01-31 10:15:30 and 03.01.2024, from 1990-2024",
    ],
)
def test_left_alone(text):
    assert mask_pii(text, "port.org", "eng") == mask_pii(text, "hafen.de", "deu") == text


def test_a_national_number_is_known_by_the_domain_or_the_language():
    places = ("hafen.de", "eng"), ("hafen.org", "deu"), ("port.org", "fra")
    assert [mask_pii("030 901820", *place) for place in places] == ["[PHONE]", "[PHONE]", "030 901820"]
