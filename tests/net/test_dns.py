import socket
import struct
import time
from contextlib import closing

import gevent
import pytest

from warcmill.cli.demo import LoopbackWeb
from warcmill.cli.demo.listener import Listener
from warcmill.cli.demo.nameserver import read_question
from warcmill.errors import UsageError
from warcmill.net import dns
from warcmill.net.dns import Resolution, Resolver
from warcmill.records import Failure

A, AAAA = 1, 28


@pytest.fixture
def web(stack):
    addresses = {"a.test": "192.0.2.1", "six.test": "2001:db8::1", "my_shop.test": "192.0.2.2"}
    return stack.enter_context(LoopbackWeb({}, addresses))


@pytest.fixture
def resolver(stack, web):
    return stack.enter_context(closing(Resolver([web.dns_server])))


@pytest.fixture
def scripted(stack):
    """A resolver whose server answers with `script(question)`: a response code and addresses, or None for silence."""

    def start(script, ttl=120, **options):
        def respond(server):
            packet, client = server.recvfrom(4096)
            question = read_question(packet)
            if (reply := script(question)) is None:
                return
            code, addresses = reply
            family = socket.AF_INET if question.record_type == A else socket.AF_INET6
            packed = [socket.inet_pton(family, each) for each in addresses if (":" in each) != question.asks_for_ipv4]
            records = [struct.pack("!HHHIH", 0xC00C, question.record_type, 1, ttl, len(each)) + each for each in packed]
            header = packet[:2] + struct.pack("!5H", 0x8180 | code, 1, len(records), 0, 0)
            server.sendto(header + packet[12 : question.end] + b"".join(records), client)

        server = socket.socket(type=socket.SOCK_DGRAM)
        server.bind(("127.0.0.1", 0))
        stack.enter_context(closing(Listener({server: respond})))
        return stack.enter_context(closing(Resolver([f"127.0.0.1:{server.getsockname()[1]}"], **options)))

    return start


def test_names_resolve(resolver):
    assert resolver.resolve("a.test") == Resolution(("192.0.2.1",), 300, None)
    assert resolver.resolve("a.test.").addresses == ("192.0.2.1",)
    assert resolver.resolve("six.test").addresses == ("2001:db8::1",)
    assert resolver.resolve("my_shop.test").addresses == ("192.0.2.2",)
    assert resolver.resolve("nowhere.test").failure is Failure.DNS_NO_SUCH_HOST


def test_addresses_are_sorted_with_ipv4_first(scripted):
    resolver = scripted(lambda _: (0, ["2001:db8::10", "192.0.2.10", "2001:db8::9", "192.0.2.9", "192.0.2.9"]))
    assert resolver.resolve("a.test").addresses == ("192.0.2.9", "192.0.2.10", "2001:db8::9", "2001:db8::10")


@pytest.mark.parametrize(("sent", "kept"), [(0, dns.MIN_TTL), (500, 500), (10**9, dns.MAX_TTL)])
def test_the_ttl_is_kept_within_bounds(scripted, sent, kept):
    assert scripted(lambda _: (0, ["192.0.2.1"]), ttl=sent).resolve("a.test").ttl == kept


def test_one_question_serves_all_who_ask_then_and_later(web, resolver):
    gevent.joinall([gevent.spawn(resolver.resolve, host) for host in ["a.test", "no.test"] * 5], raise_error=True)
    assert 0 < resolver.resolve("a.test").ttl < 300
    assert resolver.resolve("no.test").failure is Failure.DNS_NO_SUCH_HOST
    assert web.dns_queries == {"a.test": 1, "no.test": 1}


def test_an_expired_answer_is_asked_for_again(scripted, monkeypatch):
    monkeypatch.setattr(dns, "MIN_TTL", 0)
    addresses = ["192.0.2.1"]
    resolver = scripted(lambda _: (0, addresses), ttl=0)
    assert resolver.resolve("a.test").addresses == ("192.0.2.1",)
    addresses[0] = "192.0.2.2"
    assert resolver.resolve("a.test").addresses == ("192.0.2.2",)


def test_literals_localhost_and_impossible_names_need_no_packet(web, resolver):
    assert resolver.resolve("192.0.2.7").addresses == ("192.0.2.7",)
    assert resolver.resolve("[2001:db8::7]").addresses == ("2001:db8::7",)
    assert resolver.resolve("localhost").addresses == resolver.resolve("a.localhost.").addresses == ("127.0.0.1", "::1")
    for host in ["", ".", "a..test", "a" * 64 + ".test", "a." * 130 + "test", "é.test", "a\0.test", "[x]", "1.2.3"]:
        assert resolver.resolve(host).failure is Failure.DNS_NO_SUCH_HOST, host
    assert not web.dns_queries


def test_odd_characters_in_a_name_cost_that_name_alone(resolver):
    resolutions = resolver.resolve_all(f"a{character}b.test" for character in "!\"$&'()*+,;=`{}~")
    assert {resolution.failure for resolution in resolutions.values()} == {Failure.DNS_NO_SUCH_HOST}


def test_search_domains_are_not_used(web, stack, monkeypatch):
    monkeypatch.setenv("LOCALDOMAIN", "test")
    resolver = stack.enter_context(closing(Resolver([web.dns_server])))
    assert resolver.resolve("a").failure is Failure.DNS_NO_SUCH_HOST
    assert "a.test" not in web.dns_queries


@pytest.mark.parametrize(
    ("reply", "failure"),
    [
        ((2, []), Failure.DNS_FAILED),
        ((5, []), Failure.DNS_FAILED),
        (None, Failure.DNS_FAILED),
        ((0, []), Failure.DNS_NO_SUCH_HOST),
    ],
)
def test_failures(scripted, reply, failure):
    assert scripted(lambda _: reply, timeout=5 if reply else 0.2).resolve("a.test").failure is failure


@pytest.mark.parametrize("for_ipv6", [None, (2, []), (3, [])])
def test_a_server_that_fails_on_ipv6_questions_still_gives_ipv4(scripted, for_ipv6):
    resolver = scripted(lambda question: for_ipv6 if question.record_type == AAAA else (0, ["192.0.2.1"]), timeout=2)
    assert resolver.resolve("a.test").addresses == ("192.0.2.1",)


def test_a_lost_packet_is_sent_again(scripted):
    replies = iter([None, None])
    resolver = scripted(lambda _: next(replies, (0, ["192.0.2.1"])), timeout=2)
    assert resolver.resolve("a.test").addresses == ("192.0.2.1",)


def test_many_hosts(stack, monkeypatch):
    monkeypatch.setattr(dns, "LOOKUPS_PER_CHANNEL", 200)
    addresses = {f"h{n}.test": f"10.0.{n // 256}.{n % 256}" for n in range(1500)}
    web = stack.enter_context(LoopbackWeb({}, addresses))
    resolver = stack.enter_context(closing(Resolver([web.dns_server])))
    resolutions = resolver.resolve_all([*addresses, *addresses])
    assert {host: resolution.addresses[0] for host, resolution in resolutions.items()} == addresses
    assert resolver.resolve_all([]) == {}


def test_closing_releases_those_who_wait_and_leaves_the_hub_idle(scripted):
    resolver = scripted(lambda _: None)
    waiting = gevent.spawn(resolver.resolve_all, [f"h{n}.test" for n in range(150)])
    gevent.sleep(0.05)
    resolver.close()
    assert {resolution.failure for resolution in waiting.get().values()} == {Failure.CANCELLED}
    assert gevent.wait(timeout=2)


@pytest.mark.parametrize("server", ["", "dns.test", "1.2.3", "127.0.0.1:0", "127.0.0.1:99999", "127.0.0.1:x", "[::1"])
def test_a_bad_server_is_named(server):
    with pytest.raises(UsageError, match="is not a DNS server"):
        Resolver([server])


def test_spellings_of_a_server():
    spellings = ["127.0.0.1", "127.0.0.1:5353", "::1", "[::1]", "[::1]:5353"]
    expected = ["127.0.0.1:53", "127.0.0.1:5353", "[::1]:53", "[::1]:53", "[::1]:5353"]
    assert [dns._server_address(spelling) for spelling in spellings] == expected


def test_names_are_asked_for_no_faster_than_the_rate(scripted):
    times = []

    def answer(question):
        times.append(time.monotonic())
        return 0, ["192.0.2.1"]

    started = time.monotonic()
    assert len(scripted(answer).resolve_all([f"h{n}.test" for n in range(60)], rate=100)) == 60
    assert all(when - started > number // 2 / 100 - 0.11 for number, when in enumerate(times))


def test_slow_names_hold_up_no_others_and_may_be_left(scripted):
    resolver = scripted(lambda question: None if "slow" in question.name else (0, ["192.0.2.1"]), timeout=1000)
    slow, quick = ([f"{kind}{n}.test" for n in range(120)] for kind in ("slow", "quick"))
    assert sorted(resolver.resolve_all(slow + quick, rate=1000, may_leave=120)) == sorted(quick)
