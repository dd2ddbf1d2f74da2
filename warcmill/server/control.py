"""What the token allows. Each action checks all its input before it changes anything."""

from typing import Any

from warcmill.crawldb import optouts, pausing
from warcmill.errors import UsageError
from warcmill.jobs.driver import Driver
from warcmill.jobs.inject import inject_seeds
from warcmill.parse.seeds import BadSeed, Seed, parse_seed
from warcmill.server.context import Served
from warcmill.spark.engine import InlineEngine
from warcmill.urls import parse_host

MAX_LINES = 1000

Document = dict[str, Any]


def pause(site: Served, _: Document) -> Document:
    pausing.pause(site.store)
    return {"paused": True}


def resume(site: Served, _: Document) -> Document:
    pausing.resume(site.store)
    return {"paused": False}


def add_seeds(site: Served, body: Document) -> Document:
    seeds = [_seed(line) for line in _lines(body, "urls")]
    return inject_seeds(Driver(site.as_saved(), InlineEngine()), seeds)


def add_optouts(site: Served, body: Document) -> Document:
    hosts, note, before = _hosts(body), str(body.get("note") or ""), optouts.hosts(site.store)
    for host in hosts:
        if note or host not in before:
            optouts.add(site.store, host, note)
    return {"added": [host for host in hosts if host not in before]}


def remove_optouts(site: Served, body: Document) -> Document:
    return {"removed": [host for host in _hosts(body) if optouts.remove(site.store, host)]}


def _lines(body: Document, name: str) -> list[str]:
    lines = body.get(name)
    if not isinstance(lines, list) or not lines or not all(isinstance(line, str) for line in lines):
        raise UsageError(f'Give at least one of the {name}, as in {{"{name}": ["example.com"]}}.')
    if len(lines) > MAX_LINES:
        raise UsageError(f"That is more than {MAX_LINES:,} {name}. Give long lists to the command line.")
    return lines


def _seed(line: str) -> Seed:
    seed = parse_seed(line)
    if isinstance(seed, BadSeed):
        raise UsageError(f"{seed.text!r} is no seed ({seed.reason}), so none was added. Give URLs, one a line.")
    return seed


def _hosts(body: Document) -> list[str]:
    hosts = []
    for line in _lines(body, "hosts"):
        if (host := parse_host(line.strip().removeprefix("*").removeprefix("."))) is None:
            raise UsageError(f"{line[:200]!r} is not a host, so nothing was changed. Write one such as example.com.")
        hosts.append(host)
    return list(dict.fromkeys(hosts))
