"""One crawl of many small sites, each with a fault that the real web has."""

import gzip
import json
import re
import time
import zlib

import pytest

from tests.support.crawling import run_crawl
from tests.support.webs import BRISK, asked, assert_tidy
from warcmill.cli.demo import LoopbackWeb, Reply, html, links, redirect, static_site, text

MAX_BYTES = 300_000
HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"


def site(front, default=None, **pages):
    fixed = {"/robots.txt": text("", 404), "/": front} | {f"/{name}": reply for name, reply in pages.items()}
    return static_site(fixed, default or html("<p>An ordinary page"))


def wire(data):
    return Reply(wire=[data])


def coded(coding, body):
    return html(body, headers=[("Content-Encoding", coding)])


def endless_stream():
    yield HEAD + b"\r\n<p>"
    for _ in range(1000):
        yield b"."
        time.sleep(0.1)


def next_hop(request):
    return redirect(f"/hop{int(request.target.removeprefix('/hop')) + 1}")


def month_before(request):
    year, month = map(int, re.findall(r"\d+", request.target))
    return links(f"/events/{year - (month == 1)}-{(month - 2) % 12 + 1:02d}")


def insists_on_a_session(request):
    return html("welcome") if "jsessionid" in request.target else redirect("/shop;jsessionid=0A1B2C3D4E5F6071")


def new_session_each_time(request):
    return redirect(f"/shop;jsessionid={time.time_ns():X}")


# A site, and all that it must be asked for after its front page.
REQUESTS = {
    "broken-links": (
        site(links("http://[::x/", "//:80", "http://a.test:70000/", "tel:1", "file:///none", "data:,x", "/ok")),
        ["/ok"],
    ),
    "under_score": (site(links("/ok")), ["/ok"]),
    "escapes": (site(links("/%41b%7e%2f", "/Ab~%2F#part")), ["/Ab~%2F"]),
    "queries": (site(links("/s?z=1&a&b=x+y", "/a//b", "/k:v")), ["/s?z=1&a&b=x+y", "/a//b", "/k:v"]),
    "query-charset": (
        site(html(b'<a href="/\xe9?q=\xe9">x</a>', content_type="text/html; charset=latin1")),
        ["/%C3%A9?q=%E9"],
    ),
    "spaces": (site(links("\n  /two\n words\t ")), ["/two%20words"]),
    "base": (site(html('<!-- <base href="/no/"> --><a href="p">p</a><base href="/yes/"><base href=/no/>')), ["/yes/p"]),
    "entities": (site(links("/s?a=1&amp;b=2&para=3")), ["/s?a=1&b=2&para=3"]),
    "tracking": (site(links("/p?utm_medium=x&n=1", "/p?n=1&fbclid=7", "/p?n=1")), ["/p?n=1"]),
    "redirect-to-a-file": (site(links("/r", "/ok"), r=redirect("file:///none")), ["/r", "/ok"]),
    "redirect-without-a-target": (site(links("/r", "/ok"), r=Reply(302)), ["/r", "/ok"]),
    "redirect-twin": (site(links("/dir"), dir=redirect("/dir/")), ["/dir", "/dir/"]),
    "redirect-loop": (
        site(links("/a", "/c"), a=redirect("/b"), b=redirect("/a"), c=redirect("/c")),
        ["/a", "/b", "/c"],
    ),
    "redirect-chain": (site(links("/hop0"), next_hop), [f"/hop{number}" for number in range(11)]),
    "redirect-bytes": (site(wire(b"HTTP/1.1 301 M\r\nLocation: /caf\xe9\r\nContent-Length: 0\r\n\r\n")), ["/caf%E9"]),
    "session": (site(links("/shop"), insists_on_a_session), ["/shop", "/shop;jsessionid=0A1B2C3D4E5F6071"]),
    "refresh": (site(html('<base href="/new/"><meta http-equiv=Refresh content="1;URL=home">')), ["/new/home"]),
    "meta-nofollow": (site(html('<meta name=Robots content="noindex, NOFOLLOW"><a href="/no">x</a>')), []),
    "header-nofollow": (site(html('<a href="/no">x</a>', headers=[("X-Robots-Tag", "warcmill: nofollow")])), []),
    "others-nofollow": (site(html('<a href="/ok">x</a>', headers=[("X-Robots-Tag", "somebot: none")])), ["/ok"]),
    "rel": (site(html('<a rel="external NOFOLLOW" href=/no>x</a><a rel=nofollowing href=/ok>x</a>')), ["/ok"]),
    "markup": (site(html(b"<?xml version='1.0'?>\0" + b"<b>" * 400 + b"</html><a href=/ok>x</a>")), ["/ok"]),
    "pit": (site(links("/pit", "/ok"), pit=html("<ul>" * 70_000)), ["/pit", "/ok"]),
    "odd-statuses": (site(links("/a", "/b", "/ok"), a=Reply(304), b=text("", 999)), ["/a", "/b", "/ok"]),
    "not-http": (site(links("/a", "/ok"), a=wire(b"\x00\xff\xfe garbage\r\n\r\n")), ["/a", "/a", "/ok"]),
    "growing-path": (site(links("in/"), links("in/")), ["/in/", "/in/in/", "/in/in/in/"]),
    "growing-query": (
        site(links("/s?f=1"), lambda request: links(request.target + "&amp;f=1")),
        ["/s?f=1" + "&f=1" * count for count in range(4)],
    ),
    "long-url": (site(links("/" + "x" * 3000)), []),
    "far-future": (site(links("/events/2093-01")), []),
    "calendar": (
        site(links("/events/2020-12"), month_before),
        ["/events/2019-12", *(f"/events/2020-{month:02d}" for month in range(1, 13))],
    ),
}
# An answer, the payload that the archive must hold, and its WARC-Truncated.
PAYLOADS = {
    "bare-newlines": (wire(b"HTTP/1.1 200\nContent-Length: 2\n\nhi"), b"hi", None),
    "folded": (wire(HEAD + b"A : b\r\nC: d\r\n\te\r\nContent-Length: 2\r\nContent-Length: 2\r\n\r\nhi"), b"hi", None),
    "long-header": (wire(HEAD + b"A: " + b"b" * 80_000 + b"\r\n\r\nhi"), b"hi", None),
    "hints": (wire(b"HTTP/1.1 103 Early Hints\r\n\r\n" + HEAD + b"\r\nhi"), b"hi", None),
    "chunks": (wire(HEAD + b"Transfer-Encoding: chunked\r\n\r\n1;e\r\nh\r\n1\r\ni\r\n0\r\nT: 1\r\n\r\n"), b"hi", None),
    "gzip-and-more": (coded("x-gzip", gzip.compress(b"hi") + b"\r\n"), b"hi", None),
    "raw-deflate": (coded("deflate", zlib.compress(b"<p>hello", wbits=-15)), b"<p>hello", None),
    "not-gzip": (coded("gzip", b"<p>hi"), b"<p>hi", None),
    "empty": (html(b""), b"", None),
    "fits": (html(b"x" * MAX_BYTES), b"x" * MAX_BYTES, None),
    "too-long": (html(b"x" * (MAX_BYTES + 1)), b"x" * MAX_BYTES, "length"),
    "swells": (coded("gzip", gzip.compress(b"x" * 20_000_000)), b"x" * MAX_BYTES, "length"),
    "short": (wire(HEAD + b"Content-Length: 5\r\n\r\nhi"), b"hi", "disconnect"),
}
TEXTS = {
    "mark-first": (html("\ufeff<p>Grüße", content_type="text/html; charset=iso-8859-5"), "Grüße"),
    "meta-charset": (html(b"<meta charset=iso-8859-1><p>\x80 5", content_type="text/html"), "€ 5"),
    "bad-label": (html("<meta charset=utf-8><p>Grüße", content_type="text/html; charset=none"), "Grüße"),
    "noscript": (html('<noscript><meta http-equiv=refresh content="0;url=/js"></noscript><p>News'), "News"),
}
OTHERS = {
    "xn--mnchen-3ya": site(links("http://MÜNCHEN.test:{port}/a", "//m%C3%BCnchen.test.:{port}/a")),
    "sessions": site(links("/shop"), new_session_each_time),
    "radio": site(Reply(wire=endless_stream)),
    "image": site(html(b"GIF89a\x01\x00\x01\x00\x00\x00\x00;")),
    "icons": site(html("<title>Shop</title><svg><title>Icon</title></svg>", headers=[("Via", "a"), ("Via", "b")])),
    "signals": site(html("<meta name=robots content=noarchive,noai>", headers=[("TDM-Reservation", "1")])),
}


@pytest.fixture(scope="module")
def crawl(tmp_path_factory):
    sites = {name: one for name, (one, _) in REQUESTS.items()} | OTHERS
    sites |= {name: site(reply) for name, (reply, *_) in (PAYLOADS | TEXTS).items()}
    with LoopbackWeb({f"{name}.test": one for name, one in sites.items()}) as web:
        return web, run_crawl(tmp_path_factory.mktemp("odd"), web, BRISK | {"max_bytes": MAX_BYTES, "timeout": 4})


@pytest.fixture(scope="module")
def front_page(crawl):
    web, stored = crawl
    kinds = {"warc": "response", "wat": "metadata", "wet": "conversion"}
    records = {subset: list(stored.records(subset, kind)) for subset, kind in kinds.items()}
    return lambda subset, name: [r for r in records[subset] if r[0].get("WARC-Target-URI") == web.url(f"{name}.test")]


@pytest.mark.parametrize("name", REQUESTS)
def test_what_a_site_is_asked_for(crawl, name):
    assert sorted(asked(crawl[0], f"{name}.test")) == sorted(["/", *REQUESTS[name][1]])


@pytest.mark.parametrize("name", PAYLOADS)
def test_what_the_archive_holds(front_page, name):
    ((headers, payload),) = front_page("warc", name)
    assert (payload, headers.get("WARC-Truncated")) == PAYLOADS[name][1:]


@pytest.mark.parametrize("name", TEXTS)
def test_what_the_text_says(front_page, name):
    assert TEXTS[name][1] in front_page("wet", name)[0][1].decode()


def test_spellings_of_one_host_are_one_host(crawl):
    assert asked(crawl[0], "xn--mnchen-3ya.test") == ["/", "/a"]


def test_a_new_session_in_every_redirect_ends(crawl):
    web, stored = crawl
    assert len(asked(web, "sessions.test")) <= 5
    assert stored.urls()[web.url("sessions.test", "/shop")]["reason"] == "redirect_loop"


def test_one_deadline_covers_an_endless_answer(front_page):
    assert front_page("warc", "radio")[0][0]["WARC-Truncated"] == "time"


def test_an_image_that_is_called_html_gives_no_text(front_page):
    assert (len(front_page("warc", "image")), front_page("wet", "image")) == (1, [])


def test_wat_has_the_pages_own_title_and_every_value_of_a_header(front_page):
    payloads = [json.loads(body)["Envelope"]["Payload-Metadata"] for _, body in front_page("wat", "icons")]
    (response,) = [one["HTTP-Response-Metadata"] for one in payloads if "HTTP-Response-Metadata" in one]
    assert (response["HTML-Metadata"]["Head"]["Title"], response["Headers"]["Via"]) == ("Shop", ["a", "b"])


def test_a_pages_wishes_are_recorded(crawl):
    web, stored = crawl
    signals = stored.urls()[web.url("signals.test")]["signals"]
    assert all(word in signals for word in ("noarchive", "noai", "tdm"))


def test_every_url_was_tried_or_names_the_trap_that_keeps_it_out(crawl):
    untried = {row["host"]: row["excluded_by"] for row in crawl[1].rows("urls") if row["outcome"] is None}
    assert untried == {
        "calendar.test": "trap: endless calendar",
        "far-future.test": "trap: date far in the future",
        "growing-path.test": "trap: repeating path segments",
        "growing-query.test": "trap: repeating query parameters",
        "long-url.test": "trap: URL too long",
        "redirect-chain.test": "trap: too many redirects in a row",
    }


def test_the_files_are_sound(crawl):
    assert_tidy(crawl[1].store)
