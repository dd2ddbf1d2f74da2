import pytest

from warcmill.parse.scoring import build_scorer
from warcmill.records import ON_TOPIC


def test_a_page_is_on_topic_in_any_wanted_language():
    page = build_scorer(["it,de", "French"], [], None, []).page
    assert [page("", "", "", code) >= ON_TOPIC for code in ("deu", "fra", "eng", None)] == [True, True, False, False]


@pytest.mark.parametrize(
    ("language", "url", "anchor", "sign"),
    [
        *(("de", url, "", 1) for url in ("a.test/de/x", "a.test/docs/de-DE/", "de.a.test/", "a.de/", "a.at:81/")),
        *(("de", url, "", 1) for url in ("a.test/?p=1&lang=de", "a.test/index.de.html", "a.fr/de", "a.test/en/?hl=de")),
        *(("de", url, "", -1) for url in ("a.de/en/", "fr.a.test/", "a.jp/", "a.test/de/en/", "a.de/?lang=en_US")),
        *(("de", url, "", 0) for url in ("a.test/design/", "a.test/new/", "a.test/my/", "de.com/", "a.test/?slang=de")),
        *(("de", "a.test/", anchor, 1) for anchor in ("Deutsch", "DE", "Mehr über uns")),
        *(("de", "a.test/", anchor, -1) for anchor in ("English", "Terms of use", "Новости")),
        ("ja", "a.test/", "お知らせ", 1),
        ("ja", "a.test/jp/", "", 1),
        ("en", "a.test/uk/", "", 1),
        ("Tatar", "a.test/", "Баш бит", 0),
    ],
)
def test_hints_in_a_link(language, url, anchor, sign):
    score, plain = build_scorer([language], [], None, []).links(0.5, [f"http://{url}", "http://a.test/"], [anchor, ""])
    assert (score > plain) - (score < plain) == sign
