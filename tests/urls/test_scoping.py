import pytest

from warcmill.urls.scoping import is_within, reach_of


@pytest.mark.parametrize(
    ("seed", "folder", "own"),
    [
        ("http://a.test/", "", None),
        ("http://a.test/index.php?id=1", "", None),
        ("http://a.test/docs", "/docs", None),
        ("http://a.test/docs/3.11/", "/docs/3.11", None),
        ("http://a.test/docs/intro.html", "/docs", None),
        ("http://uni.test/~ada/notes/", "/~ada/notes", "/~ada"),
        ("http://uni.test/staff/~ada", "/staff/~ada", "/staff/~ada"),
        ("http://toots.test/@ada", "/@ada", "/@ada"),
        ("https://ada.wordpress.com/2026/", "/2026", ""),
        ("https://wordpress.com/", "", None),
        ("https://www.linkedin.com/in/ada.l/", "/in/ada.l", "/in/ada.l"),
        ("https://sites.google.com/view/choir/home", "/view/choir/home", "/view/choir"),
    ],
)
def test_the_reach_of_a_seed(seed, folder, own):
    assert reach_of(seed) == (folder, own)


@pytest.mark.parametrize(
    ("target", "own"),
    [
        ("https://www.bakery.test/shop/cakes", None),
        ("https://bakery.example/de/shop", None),
        ("https://bread.test/", None),
        ("https://www.bread.test/en-gb/index.html", None),
        ("https://shop42.builder.test/", ""),
        ("https://social.test/thebakery/", "/thebakery"),
        ("https://social.test/pages/food/Bakery-123/about", "/pages/food/Bakery-123"),
        ("https://social.test/users/77/posts", "/users/77"),
        ("https://social.test/profile.php?id=77", "/profile.php?id=77"),
        ("https://dealer.test/?domain=bakery.test", "/?domain=bakery.test"),
        ("https://dealer.test/buy/bakery.test", "/buy/bakery.test"),
    ],
)
def test_a_redirect_brings_in_a_moved_site_but_not_a_platform(target, own):
    assert reach_of(target, "http://bakery.test/", "http://bakery.test/").own == own


def test_a_platforms_own_redirect_widens_nothing():
    assert reach_of("https://social.test/", "http://bakery.test/", "https://social.test/thebakery/").own == "/"
    assert reach_of("https://bread.test/", "http://bakery.test/", "https://short.test/x1").own is None


@pytest.mark.parametrize(
    ("target", "folder"),
    [
        ("http://a.test/docs/", "/docs"),
        ("http://docs.a.test/en/intro", "/en"),
        ("http://a.test/", "/"),
        ("http://a.test/home.html", "/home.html"),
    ],
)
def test_a_folders_redirect_to_the_top_does_not_bring_in_the_host(target, folder):
    assert reach_of(target, "http://a.test/docs", "http://a.test/docs").folder == folder


def test_a_prefix_matches_by_whole_segments():
    inside, outside = ["/docs", "/docs/", "/docs/a/b", "/docs?x=1"], ["/", "/docs-old/", "/docs.html", "/a/docs/"]
    assert [one for one in inside + outside if is_within(f"http://a.test{one}", {"/docs"})] == inside
