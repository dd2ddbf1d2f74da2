import pytest

from warcmill.errors import UsageError
from warcmill.parse.scoring import build_scorer
from warcmill.records import ON_TOPIC


def scorer(*keywords):
    return build_scorer([], keywords, None, [])


@pytest.mark.parametrize(
    ("keyword", "text", "found"),
    [
        ("solar panel", "Cheap SOLAR\n panels!", True),
        ("solar panel", "a solar-panel roof", True),
        ("solar panel", "a panel on solar power", False),
        ("wind farm, solar,", "solar power", True),
        ("1,000", "just 1", False),
        ("art", "the start of an article", False),
        ("climat*", "climatology", True),
        ("C++", "modern c++ code", True),
        ("C++", "plain c code", False),
        ("ipv6", "ipv64", False),
        ("a.b", "axb", False),
        ("Straße", "STRASSE", True),
        ("café", "cafe\u0301", True),
        ("istanbul", "İstanbul", True),
        ("мир", "Мир и труд", True),
        ("мир", "кумир", False),
        ("太阳能", "我们使用太阳能发电", True),
        ("python", "学习Python编程", True),
        ("แมว", "ฉันรักแมวมาก", True),
        ("태양", "태양은 밝다", True),
        ("طاقة", "الطاقة الشمسية", True),
        ("जल", "जल ही जीवन", True),
        ("जल", "बिजली", False),
    ],
)
def test_what_counts_as_a_mention(keyword, text, found):
    assert (scorer(keyword).page("http://a.test/", "", text, None) >= ON_TOPIC) == found


def test_a_long_page_needs_more_than_a_passing_mention():
    page, filler = scorer("comet").page, "Other matters entirely. " * 500
    assert 0 < page("", "", f"{filler} comet", None) < ON_TOPIC
    assert page("", "", filler + "comet " * 10, None) > ON_TOPIC
    assert page("", "Comets", filler, None) > ON_TOPIC


def test_links_rank_by_anchor_url_and_page():
    links = scorer("red giant", "звезда").links
    urls = ["http://a.test/red_giant", "http://a.test/1", "http://a.test/%D0%B7%D0%B2%D0%B5%D0%B7%D0%B4%D0%B0"]
    both, anchor, url, neither = links(0, [*urls, "http://a.test/2"], ["Red giants", "Red giants", "more", "more"])
    assert both > anchor > url > neither > 0
    assert links(1, ["http://a.test/2"], ["more"])[0] > neither


@pytest.mark.parametrize("keyword", ["", " ", "*", "-"])
def test_an_empty_keyword_is_refused(keyword):
    with pytest.raises(UsageError, match="no letter or digit"):
        scorer("fine", keyword)
