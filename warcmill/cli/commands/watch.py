"""watch: the one command for cron. It fetches every page again, compares, and tells what is new."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import cache, partial
from hashlib import sha256
from typing import TYPE_CHECKING, Annotated

import typer

from warcmill.cli.options import Options, Report, Seeds, Words, option, stage_command
from warcmill.cli.output import counted, say, show_error, show_json
from warcmill.errors import UsageError, WarcmillError
from warcmill.textfiles import printable

if TYPE_CHECKING:
    from warcmill.cli.notifying import Receiver
    from warcmill.crawldb.crawl import Crawl

# By receiver: up to which visit it has been told, and of how many pages of each site that cannot be read.
_STATE = "control/watch.json"
_PRINTED = "output"
_MAX_LISTED = 200  # changes in a message's text
_NOTIFY = option(
    "URL",
    "A webhook, or an apprise URL for e-mail or chat. May be repeated. Default: print the news.",
    envvar="WARCMILL_NOTIFY",
)


@stage_command
def watch(options: Options, seeds: Seeds = None, notify: Annotated[Words, _NOTIFY] = None) -> None:
    """Fetch every page again and tell what has changed, once. It is silent if nothing has.

    Example: warcmill watch sites.txt --dir watched --notify https://example.com/hook
    """
    from warcmill.cli.notifying import Receiver
    from warcmill.cli.stage import exit_if_stopped, open_driver
    from warcmill.crawldb.crawl import read_json, write_json
    from warcmill.jobs.crawl import crawl_loop
    from warcmill.jobs.driver import only_job
    from warcmill.jobs.extract import extract
    from warcmill.reports.items.changes import changes

    receivers: dict[str, Receiver | None] = {one.id: one for one in map(Receiver, notify or ())} or {_PRINTED: None}
    crawl = options.open(create=bool(seeds))
    if crawl.settings.continuous:
        raise UsageError("watch makes one pass and ends. Leave out --continuous, and run it from cron.")
    with open_driver(crawl, save=False, warm_up=True, quiet=True) as driver, only_job(driver, "watch", max_wait=0):
        # Noted first, so that a run that is killed keeps nothing from the next.
        start = {"since": datetime.now(UTC).isoformat(timespec="milliseconds"), "warned": {}}
        state = dict.fromkeys(receivers, start) | (read_json(crawl.store, _STATE) or {})
        write_json(crawl.store, _STATE, state)
        crawl_loop(driver, seeds or [], recrawl=True, retry_failed=True)
        exit_if_stopped(driver)
        extract(driver)
        has_failed, changes_since = False, cache(partial(changes, crawl))  # Most receivers are equally far.
        for name, receiver in receivers.items():
            news, told = _news(crawl, changes_since, state[name])
            try:
                _tell(receiver, news, _key(name, news), as_json=options.as_json)
            except WarcmillError as error:
                show_error(f"{error} The next run tells it again.")
                has_failed = True
            else:
                write_json(crawl.store, _STATE, state := state | {name: told})
    if options.as_json:
        show_json(news)
    if has_failed:
        raise typer.Exit(1)


def _news(crawl: "Crawl", changes_since: Callable[[datetime], Report], told: Report) -> tuple[Report, Report]:
    """What a receiver has not been told, and what it will have been after that."""
    since = datetime.fromisoformat(told["since"])
    report = changes_since(since.replace(tzinfo=None))
    # Pages that this run's limits left out are no trouble of their site's.
    warnings = [one for one in report["warnings"] if one["warning"] != "unfinished"]
    down = {one["site"]: one["pages"] for one in warnings if one["warning"] == "unreadable"}
    # One page that always fails must not hide that the whole site has gone down.
    worse = {site: pages for site, pages in down.items() if pages > told["warned"].get(site, 0)}
    troubled = {*down, *(one["site"] for one in report["warnings"] if one["warning"] == "unfinished")}
    news = {
        "crawl": crawl.store.location,
        **{name: report[name] for name in ("since", "until", "changes")},
        "warnings": [one for one in warnings if one["warning"] != "unreadable" or one["site"] in worse],
        "readable_again": [site for site in told["warned"] if site not in troubled],
    }
    until = max(since, datetime.fromisoformat(report["until"] or told["since"]))
    warned = {site: pages for site, pages in (told["warned"] | worse).items() if site in troubled}
    return news, {"since": until.isoformat(timespec="milliseconds"), "warned": warned}


def _key(receiver: str, news: Report) -> str:
    """The same for the same news, though a later visit has seen it again."""
    timeless = [one | {"time": None} for one in (*news["changes"], *news["warnings"])]
    return sha256(repr([receiver, news["since"], timeless, news["readable_again"]]).encode()).hexdigest()[:32]


def _tell(receiver: "Receiver | None", news: Report, key: str, *, as_json: bool) -> None:
    from warcmill.cli.change_lines import change_lines, warning_lines

    changes, warnings, back = news["changes"], news["warnings"], news["readable_again"]
    if not (changes or warnings or back):
        return
    counts = [counted(len(found), noun) for found, noun in ((changes, "change"), (warnings, "warning")) if found]
    title = f"{news['crawl'].rpartition('/')[2]}: {' and '.join(counts) or 'readable again'}"
    lines = [*change_lines(changes[:_MAX_LISTED] if receiver else changes), *warning_lines(warnings)]
    lines += [(f"{site} can be read again.", "green") for site in back]
    if receiver:
        if changes[_MAX_LISTED:]:
            lines.append((f"`warcmill changes --since {news['since']}` lists all the changes.", ""))
        receiver.send(title, "\n".join(printable(text) for text, _ in lines), news, key)
    for line in () if receiver or as_json else [(title, "bold"), *lines]:
        say(*line)
