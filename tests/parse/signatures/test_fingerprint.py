import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.prose import words
from warcmill.parse.signatures.fingerprint import content_fingerprint

SHORT = "Kettle\nA steel kettle.\n{}\nContact us\n"
HUB = "News\n" + "".join(" ".join(words(seed, 7)) + "\n" for seed in range(60)) + "{}\nContact us\n"
ARTICLE = "A story\n" + "".join(" ".join(words(seed, 80)) + "\n" for seed in range(6)) + "{}\nContact us\n"


def is_change(page, before, after):
    return content_fingerprint(page.format(before)) != content_fingerprint(page.format(after))


@pytest.mark.parametrize("page", [SHORT, HUB, ARTICLE], ids=["short", "hub", "article"])
class TestOnEveryKindOfPage:
    @pytest.mark.parametrize(
        ("before", "after"),
        [
            ("Generated 2026-03-01T10:11:12Z", "Generated 2026-03-02T08:00:59Z"),
            ("Mon, 2 Mar 2026 10:11:12 GMT", "Wed, 1 Apr 2026 09:01:00 GMT"),
            ("Last updated 5 minutes ago", "Last updated 2 hours ago"),
            ("1,204 views", "1,377 views"),
            (
                "You are visitor number 99 to this little page of ours",
                "You are visitor number 100 to this little page of ours",
            ),
            ("Rendered in 0.013 s", "Rendered in 0.2 s"),
            ("1772359872.25", "1772360000.5"),
            ("Advertisement\nShoes from $20", "Advertisement\nFly to Rome this spring"),
            ("Sponsored: soap", "Sponsored: the best mattress of the year"),
            ("Ad: soap", "Ad: tea"),
        ],
    )
    def test_noise_is_no_change(self, page, before, after):
        assert not is_change(page, before, after)

    @pytest.mark.parametrize(
        ("before", "after"),
        [("$19.99", "$17.99"), ("Today 20 €", "Today 25 €"), ("", " ".join(words("a new paragraph", 60)))],
    )
    def test_a_price_or_a_paragraph_is_a_change(self, page, before, after):
        assert is_change(page, before, after)


@pytest.mark.parametrize("page", [SHORT, HUB], ids=["short", "hub"])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "Storm closes the harbour"),
        ("Story 16", "Story 17"),
        ("In stock", "Sold out"),
        ("10:15 Storm closes harbour", "10:45 Mayor resigns"),
        ("Adding up the votes", "Adding up the costs"),
    ],
)
def test_one_short_line_is_a_change_outside_an_article(page, before, after):
    assert is_change(page, before, after)


def test_around_an_article_even_an_advert_without_a_label_is_no_change():
    assert not is_change(ARTICLE, "Buy soap", "Fly to Rome this spring")


def test_one_word_of_an_article_or_its_title_is_a_change():
    assert content_fingerprint(ARTICLE) != content_fingerprint(ARTICLE.replace(words(3, 80)[40], "corrected"))
    assert content_fingerprint(ARTICLE) != content_fingerprint(ARTICLE.replace("A story", "A tale"))


@settings(derandomize=True, database=None, deadline=None)
@given(st.text(st.characters()))
def test_any_text_has_a_signed_fingerprint(text):
    assert -(2**63) <= content_fingerprint(text) < 2**63


def test_a_stored_fingerprint_never_changes():
    text = "Kettle\n$19.99\n1,204 views\nAd: tea\nMon 10:15 Storm closes harbour\n4.5 out of 5\nOpens 9:00"
    assert content_fingerprint(text) == -8976654209383808202
