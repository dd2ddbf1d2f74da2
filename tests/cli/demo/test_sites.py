import gzip
import json
import re
from collections import Counter
from urllib.parse import urljoin, urlsplit
from urllib.robotparser import RobotFileParser

from warcmill.cli.demo import DEMO_SEED_HOSTS, Request, demo_pages, demo_sites

SITES = demo_sites()


def get(host, target, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return SITES[host](Request(host, 8000, target, headers, 0)).on_port(8000)


def allowed(host, target):
    rules = RobotFileParser()
    rules.parse(get(host, "/robots.txt").body.decode().splitlines())
    return rules.can_fetch("bot", target)


def walk():
    """What a plain crawl makes of every URL that it meets."""
    outcomes, waiting = {}, [f"http://{host}:8000/" for host in DEMO_SEED_HOSTS]
    for url in waiting:
        key = host, target = urlsplit(url).hostname, urlsplit(url).path
        if key in outcomes:
            continue
        if not any(f".{host}".endswith(f".{seed}") for seed in DEMO_SEED_HOSTS):
            outcomes[key] = "out of scope"
        elif not allowed(host, target):
            outcomes[key] = "forbidden"
        else:
            reply = get(host, target)
            outcomes[key] = reply.status
            waiting += [urljoin(url, href) for href in re.findall(r'href="(.*?)"', reply.body.decode())]
    return outcomes


def test_a_plain_crawl_finds_the_stated_pages_and_one_of_each_oddity():
    outcomes = walk()
    assert {key for key, outcome in outcomes.items() if outcome == 200} == demo_pages()
    assert Counter(outcomes.values()) == {200: len(demo_pages()), 301: 1, 404: 1, "forbidden": 1, "out of scope": 1}
    per_host = Counter(host for host, _ in demo_pages())
    assert set(per_host) == set(SITES) > set(DEMO_SEED_HOSTS)
    assert max(per_host.values()) <= 50 and per_host.total() > 280


def test_pages_are_distinct_with_no_slot_left_unfilled():
    bodies = {get(*page).body for page in demo_pages()}
    assert len(bodies) == len(demo_pages())
    assert not any(re.search(rb"\{\w+\}", body) for body in bodies)


def test_gzip_and_etags():
    host = DEMO_SEED_HOSTS[0]
    plain = get(host, "/")
    assert gzip.decompress(get(host, "/", accept_encoding="br, gzip").body) == plain.body
    assert get(host, "/", if_none_match=dict(plain.headers)["ETag"]).status == 304
    assert get(host, "/", if_none_match='"other"').status == 200


def test_products_carry_the_price_that_they_show():
    bodies = [get(host, target).body.decode() for host, target in demo_pages() if target.startswith("/product/")]
    assert len(bodies) > 40
    for body in bodies:
        product = json.loads(re.search(r'ld\+json">(.*?)</script>', body)[1])
        assert f"€{product['offers']['price']}" in body
