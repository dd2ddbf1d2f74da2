import pytest

from warcmill.parse.robots.directives import Directives, page_directives


@pytest.mark.parametrize(
    ("value", "labels"),
    [
        ("None", ["nofollow", "noindex"]),
        ("index,follow,NOARCHIVE noai", ["noarchive", "noai"]),
        ("max-image-preview: none, nofollowers", []),
        ("max-snippet:-1 nofollow", ["nofollow"]),
        ("otherbot: nofollow, noindex", []),
        ("noai, otherbot: noindex, OurBot: nofollow, noarchive", ["nofollow", "noarchive", "noai"]),
        ("unavailable_after: Friday, 25-Jun-10 15:00:00 PST, nofollow", ["nofollow"]),
    ],
)
def test_headers_and_metas_are_read_alike(value, labels):
    assert page_directives("ourbot", [("X-Robots-Tag", value)], []).labels() == labels
    assert page_directives("ourbot", [], [("ROBOTS", value)]).labels() == labels


def test_a_restriction_anywhere_holds():
    headers = [("x-robots-tag", "otherbot: none"), ("x-robots-tag", "noai"), ("robots", "none")]
    metas = [("robots", "all"), ("ourbot", "nofollow"), ("otherbot", "noindex"), ("description", "none")]
    assert page_directives("OurBot", headers, metas) == Directives(nofollow=True, noai=True)


@pytest.mark.parametrize(
    ("header", "meta", "reserved"), [("1", "0", True), ("0", " 1", True), ("0", "", False), ("2", "yes", None)]
)
def test_tdm_reservation(header, meta, reserved):
    directives = page_directives("ourbot", [("TDM-Reservation", header)], [("tdm-reservation", meta)])
    assert directives.tdm_reservation is reserved


def test_labels_hold_nothing_but_known_forms():
    headers = [("Content-Signal", "AI-Train=no, =cmd()"), ("Content-Signal", "ai-train=yes, search=yes")]
    labels = page_directives("ourbot", [*headers, ("TDM-Reservation", "0")], []).labels()
    assert labels == ["tdm-reservation=0", "content-signal: ai-train=no, search=yes"]
