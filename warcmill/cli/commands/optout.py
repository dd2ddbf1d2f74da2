"""optout: sites whose owners asked us to stay away."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from warcmill.cli.options import Options, argument, crawl_command, option
from warcmill.cli.output import say, show_json, show_table, show_warning, when
from warcmill.errors import UsageError
from warcmill.textfiles import read_text_file

optout = typer.Typer(help="Keep away from sites whose owners ask: add, remove, list.", no_args_is_help=True)
Sites = Annotated[list[str], argument("SITES...", "Hosts, URLs, or files that list them.")]


@optout.command()
@crawl_command
def add(options: Options, sites: Sites, note: Annotated[str, option("TEXT", "Who asked, and why.")] = "") -> None:
    """Stop all requests to these hosts and their subdomains. Running fetchers stop within a minute."""
    from warcmill.crawldb import optouts
    from warcmill.reports.lookup import optout_warnings

    store, hosts = options.open().store, _hosts(sites)
    before = optouts.hosts(store)
    for host in hosts:
        if note or host not in before:
            optouts.add(store, host, note)
    for warning in optout_warnings(store, hosts):
        show_warning(warning)
    if options.as_json:
        show_json({"added": [h for h in hosts if h not in before], "already": [h for h in hosts if h in before]})
        return
    for host in hosts:
        say(f"{host} had opted out already." if host in before else f"{host} and its subdomains get no more requests.")
        if host.startswith("www.") and not optouts.covering({*before, *hosts}, host[4:]):
            say(f"  That leaves {host[4:]} itself. Add it to cover the whole site.")


@optout.command()
@crawl_command
def remove(options: Options, sites: Sites) -> None:
    """Allow requests to these hosts, or to these purged URLs, again."""
    from warcmill.crawldb import optouts
    from warcmill.jobs.purge.targets import spellings

    store = options.open().store
    purged = optouts.urls(store)
    single = {site: purged.keys() & spellings(site) for site in sites if "/" in site}
    urls, others = sorted(set().union(*single.values())), [site for site in sites if not single.get(site)]
    hosts = _hosts(others) if others else []
    before = optouts.hosts(store)
    if unknown := next((host for host in hosts if host not in before), None):
        above = optouts.covering(before, unknown)
        hint = f"The opt-out of {above} covers it." if above else "`warcmill optout list` shows them."
        raise UsageError(f"{unknown} has no opt-out of its own, so nothing was removed. {hint}")
    for host in hosts:
        optouts.remove(store, host)
    if urls:
        optouts.remove_urls(store, urls)
    still = [(host, optouts.covering(before - set(hosts), host)) for host in hosts]
    lines = (f"{host} is still covered by {by}." if by else f"{host} may be crawled again." for host, by in still)
    options.tell({"removed": hosts + urls}, *lines, *(f"{url} may be crawled again." for url in urls))


@optout.command("list")
@crawl_command
def list_all(options: Options) -> None:
    """List the opt-outs."""
    from warcmill.crawldb import optouts

    entries = optouts.entries(options.open().store)
    if options.as_json:
        show_json(entries)
    elif entries:
        show_table(["host", "added", "note"], ([one["host"], when(one["added"]), one["note"]] for one in entries), 0)
    else:
        say("No site has opted out.")


def _hosts(words: list[str]) -> list[str]:
    """Read all the hosts before any is used, so that a typo changes nothing."""
    from warcmill.urls import parse_host

    hosts = []
    for where, text in (entry for word in words for entry in _entries(word)):
        if (host := parse_host(text.strip("\"'").removeprefix("*").removeprefix("."))) is None:
            raise UsageError(f"{where}{text!r} is not a host, a URL or a file. Write one such as example.com.")
        hosts.append(host)
    if not hosts:
        raise UsageError(f"No host is named in {', '.join(words)}. Write one to a line.")
    return list(dict.fromkeys(hosts))


def _entries(word: str) -> Iterator[tuple[str, str]]:
    """Yield the hosts that one argument names, each with its file and line for messages."""

    # A misspelt file must not pass for a host, and leave the real ones crawled.
    names_file = "://" not in word and (word.endswith((".txt", ".csv", ".tsv")) or word.startswith(("/", "./", "../")))
    if not (names_file or os.path.isfile(word)):
        yield "", word
        return
    for number, line in enumerate(read_text_file(Path(word), "list of hosts").splitlines(), 1):
        if text := line.partition("#")[0].strip():
            yield f"{word}:{number}: ", text
