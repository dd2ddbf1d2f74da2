"""What becomes of each kind of answer that servers give."""

import gzip
import itertools
import random
import time

import pytest

from warcmill.cli.demo import Reply
from warcmill.records import Failure, Truncation

OK = b"HTTP/1.1 200 OK\r\n"
HI = b"Content-Length: 2\r\n\r\nhi"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"
GZIP = OK + b"Content-Encoding: gzip\r\n"


def chunk(data):
    return b"%x\r\n%b\r\n" % (len(data), data)


def sized(body, head=OK):
    return head + b"Content-Length: %d\r\n\r\n%b" % (len(body), body)


WHOLE = {
    "no reason": b"HTTP/1.1 200\r\n" + HI,
    "bare LF": b"HTTP/1.1 200 OK\nContent-Length: 2\n\nhi",
    "lower case": b"http/1.1 200 ok\r\n" + HI,
    "spaced name": OK + b"A b : 1\r\n" + HI,
    "same length twice": OK + b"Content-Length: 2\r\n" + HI,
    "long header": OK + b"A: " + b"x" * 70_000 + b"\r\n" + HI,
    "many headers": OK + b"A: b\r\n" * 1000 + HI,
    "1xx": b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nContent-Encoding: br\r\n\r\n" + OK + HI,
    "ended by closing": b"HTTP/1.0 200 OK\r\n\r\nhi",
    "more than promised": OK + HI + b" there",
    "chunked": CHUNKED + b"1;x=1\r\nh\r\n1\r\ni\r\n0\r\nContent-Encoding: br\r\n\r\n",
    "chunked with a length": OK + b"Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n",
    "gzip in transfer": OK + b"Transfer-Encoding: gzip, chunked\r\n\r\n" + chunk(gzip.compress(b"hi")) + chunk(b""),
    "two coding headers": sized(gzip.compress(gzip.compress(b"hi")), GZIP + b"content-encoding: gzip\r\n"),
}
FAILED = {
    "another protocol": (b"SSH-2.0\x1b[2J\r\n", Failure.PROTOCOL),
    "upgrade": (b"HTTP/1.1 101 Switching\r\nUpgrade: websocket\r\n\r\nabc", Failure.PROTOCOL),
    "not chunked after all": (CHUNKED + b"<p>hi", Failure.PROTOCOL),
    "huge header": (OK + b"A: " + b"x" * 110_000 + b"\r\n" + HI, Failure.PROTOCOL),
    "huge head": (OK + (b"A: " + b"x" * 50_000 + b"\r\n") * 7 + HI, Failure.PROTOCOL),
    "too many headers": (OK + b"A: b\r\n" * 6000 + HI, Failure.PROTOCOL),
    "too many 1xx": (b"HTTP/1.1 103 x\r\n\r\n" * 30_000, Failure.PROTOCOL),
    "nothing": (b"", Failure.DISCONNECTED),
    "half a head": (OK + b"A: b\r\n", Failure.DISCONNECTED),
    "only 1xx": (b"HTTP/1.1 100 Continue\r\n\r\n", Failure.DISCONNECTED),
}
# libcurl refuses these heads. Each has the body that a second, lenient reading gives, if any.
MALFORMED = {
    "no colon": (OK + b"junk\r\n" + HI, b"hi"),
    "no colon, chunked and compressed": (
        OK
        + b"junk\r\nContent-Encoding: gzip\r\nTransfer-Encoding: chunked\r\n\r\n"
        + chunk(gzip.compress(b"hi"))
        + chunk(b""),
        b"hi",
    ),
    "no colon, and too long": (OK + b"junk\r\n\r\n" + b"x" * 300_000, b"x" * 1000),
    "no number for a length": (OK + b"Content-Length: two\r\n\r\nhi", b"hi"),
    "unknown transfer coding": (OK + b"Transfer-Encoding: 8bit\r\n" + HI, b"hi"),
    "blank lines first": (b"\r\n\r\n" + OK + HI, b"hi"),
    "odd version": (b"HTTP/1.2 200 OK\r\n" + HI, b"hi"),
    "two lengths": (OK + b"Content-Length: 3\r\n" + HI, None),
    "NUL": (OK + b"A: b\0c\r\n" + HI, None),
    "no status": (b"HTTP/1.1 OK\r\n" + HI, None),
}
CUT = {
    "short": (OK + b"Content-Length: 9\r\n\r\nhi", Truncation.DISCONNECT),
    "no last chunk": (CHUNKED + chunk(b"hi"), Truncation.DISCONNECT),
    "short gzip": (GZIP + b"Content-Length: 99\r\n\r\n" + gzip.compress(b"hi")[:-8], Truncation.DISCONNECT),
    "bad chunk": (CHUNKED + chunk(b"hi") + b"zz\r\n", Truncation.UNSPECIFIED),
    "too many trailers": (CHUNKED + chunk(b"hi") + b"0\r\n" + b"A: b\r\n" * 90_000, Truncation.UNSPECIFIED),
}


@pytest.mark.parametrize("wire", WHOLE.values(), ids=WHOLE)
def test_sloppy_but_whole(fetch, wire):
    exchange = fetch(wire)
    assert (exchange.failure, exchange.status, exchange.body, exchange.truncated) == (None, 200, b"hi", None)


@pytest.mark.parametrize(("wire", "body"), MALFORMED.values(), ids=MALFORMED)
def test_a_malformed_head_is_read_at_the_second_try_if_browsers_read_it(serve, new_client, wire, body):
    web, client = serve(Reply(wire=[wire])), new_client()
    first, second = (
        client.get(web.url("a.test"), "127.0.0.1", headers=[("Cookie", "a=1"), ("X", "")]) for _ in range(2)
    )
    assert first.failure is Failure.MALFORMED_HEAD
    assert (second.failure, second.body) == ((None, body) if body else (Failure.PROTOCOL, b""))
    assert web.log[1].headers == web.log[0].headers | {"connection": "close"}


def test_a_lenient_reading_keeps_the_deadline(serve, new_client):
    def wire():
        yield OK + b"junk\r\n\r\nhi"
        time.sleep(3)

    web, client = serve(Reply(wire=wire)), new_client(timeout=1)
    assert [client.get(web.url("a.test"), "127.0.0.1") for _ in range(2)][1].truncated is Truncation.TIME


@pytest.mark.parametrize(("wire", "failure"), FAILED.values(), ids=FAILED)
def test_named_failures(fetch, wire, failure):
    exchange = fetch(wire)
    assert (exchange.failure, exchange.status, exchange.headers) == (failure, 0, [])
    assert exchange.detail and exchange.detail.isprintable()


@pytest.mark.parametrize(("wire", "truncation"), CUT.values(), ids=CUT)
def test_a_cut_body_is_an_answer_that_says_so(fetch, wire, truncation):
    exchange = fetch(wire)
    assert (exchange.failure, exchange.status, exchange.body, exchange.truncated) == (None, 200, b"hi", truncation)


def test_the_head_is_reported_as_sent(fetch):
    exchange = fetch(b"HTTP/1.0 301 Gone away\r\nlocation: /th\xe9\r\nX-A: one\r\n two\r\nX-A:\r\n\r\n")
    assert (exchange.status_line, exchange.protocols) == (b"HTTP/1.0 301 Gone away", ("http/1.0",))
    assert exchange.headers == [("location", "/th\xe9"), ("X-A", "one two"), ("X-A", "")]


def test_http_09_markup_is_a_page(fetch):
    exchange = fetch(b"\n<html>old")
    assert (exchange.status, exchange.body, exchange.protocols) == (200, b"\n<html>old", ("http/0.9",))


def test_an_unknown_coding_is_flagged(fetch):
    exchange = fetch(sized(b"\x1f\x9d\0", OK + b"Content-Encoding: compress\r\n"))
    assert (exchange.body, exchange.still_encoded) == (b"\x1f\x9d\0", True)


@pytest.mark.parametrize(
    "frame",
    [
        sized,
        lambda body: OK + b"\r\n" + body,
        lambda body: CHUNKED + chunk(body) + chunk(b""),
        lambda body: sized(gzip.compress(body), GZIP),
    ],
    ids=["length", "closing", "chunked", "gzip"],
)
@pytest.mark.parametrize("size", [39_999, 40_000, 40_001, 200_000])
def test_the_cap_is_exact(fetch, frame, size):
    body = random.Random(size).randbytes(size)  # its gzip is longer than itself
    exchange = fetch(frame(body), max_bytes=40_000)
    assert (exchange.body, exchange.truncated) == (body[:40_000], Truncation.LENGTH if size > 40_000 else None)


def test_a_bomb_in_the_transfer_coding_stops_at_the_cap(fetch):
    exchange = fetch(OK + b"Transfer-Encoding: gzip, chunked\r\n\r\n" + chunk(gzip.compress(bytes(20 << 20), 1)))
    assert (exchange.body, exchange.truncated) == (bytes(1000), Truncation.LENGTH)


def test_a_coded_stream_that_yields_nothing_is_not_read_for_ever(fetch):
    empty_blocks = itertools.repeat(b"\0\0\0\xff\xff" * 1000, 10_000)
    exchange = fetch(itertools.chain([GZIP + b"\r\n" + gzip.compress(b"")[:10]], empty_blocks))
    assert exchange.truncated is Truncation.LENGTH


def drip(first):
    yield first
    for _ in range(200):
        time.sleep(0.05)
        yield b"a"


def test_one_deadline_covers_a_dripping_body(fetch):
    exchange = fetch(drip(OK + b"\r\n<p>"), timeout=0.7)
    assert (exchange.status, exchange.truncated, exchange.body[:3]) == (200, Truncation.TIME, b"<p>")


def test_one_deadline_covers_a_dripping_head(fetch):
    assert fetch(drip(OK + b"A: "), timeout=0.3).failure is Failure.TIMEOUT


def test_mangled_answers_never_raise(serve, new_client):
    draw = random.Random(7)
    samples = [wire for wire in WHOLE.values() if len(wire) < 500]

    def mangled():
        wire = bytearray(draw.choice(samples))
        for _ in range(draw.randint(1, 3)):
            at = draw.randrange(len(wire))
            wire[at : at + draw.randint(0, 2)] = draw.choice([b"\r", b"\n", b" ", b":", b"\xff", b"\0", b"1", b"\x1b"])
        yield bytes(wire)

    web, client = serve(Reply(wire=mangled)), new_client()
    for _ in range(400):
        exchange = client.get(web.url("a.test"), "127.0.0.1")
        assert (exchange.failure is None) == (200 <= exchange.status <= 999)
        assert exchange.detail.isprintable()
