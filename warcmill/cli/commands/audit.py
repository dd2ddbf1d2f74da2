"""audit: every request to one host, as a note for its webmaster."""

from datetime import datetime
from typing import Annotated

from warcmill.cli.options import Options, Report, argument, crawl_command, flag, option
from warcmill.cli.output import counted, heading, say, show_csv, show_facts, show_table, show_warning


@crawl_command
def audit(
    options: Options,
    host: Annotated[str, argument("HOST", "A host, or a URL on it.")],
    since: Annotated[str | None, option("WHEN", "Only since this UTC date or time, or an age such as 7d.")] = None,
    as_csv: Annotated[bool, flag("--csv", "Print only the requests, as CSV.")] = False,
) -> None:
    """List every request to a host, with the smallest gap between two and the robots.txt that applied."""
    from warcmill.reports.audit import COLUMNS, audit

    report = audit(options.open(), host, since)
    if as_csv:
        show_csv(COLUMNS, ([request[name] for name in COLUMNS] for request in report["requests"]))
    else:
        options.show(report, _show)
    if report["subdomains"] and not options.as_json:
        show_warning(f"Subdomains were crawled too, and each has its own audit: {', '.join(report['subdomains'])}")


def _show(report: Report) -> None:
    requests, gap, asked = report["requests"], report["smallest_gap"], report["crawl_delay"]
    since = f" since {report['since']}" if report["since"] else ""
    say(f"{counted(len(requests), 'request')} from our crawler to {report['host']}{since}", "bold")
    ignored = ["robots.txt"] * report["ignore_robots"] + ["nofollow"] * report["ignore_nofollow"]
    show_facts(
        {
            "Period": requests and f"{requests[0]['started']} to {requests[-1]['ended']} (all times are UTC)",
            "User-Agent": report["user_agent"],
            "Delay in force": f"{report['delay']:g} s" + (f" (your Crawl-delay is {asked:g} s)" if asked else ""),
            "Ignored": ignored and f"{' and '.join(ignored)}, since our settings name this host as our own",
            "Smallest gap": None if gap is None else f"{gap:.3f} s from the end of a response to the next request",
            "Not sent": f"{counted(count, 'attempt')} found no usable IP address"
            if (count := report["unsent"])
            else None,
            "Opt-out": f"{report['opted_out']} and its subdomains get no more requests"
            if report["opted_out"]
            else "tell us"
            if report["ignore_robots"]
            else f'tell us, or put "User-agent: {report["agent"]}" and "Disallow: /" in robots.txt',
        }
    )
    for file in report["robots"]:
        heading(f"{file['origin']}/robots.txt as we saw it at {file['fetched']}")
        for line in _robots_lines(file):
            say(f"  {line}".rstrip())
    if requests:
        heading("Requests")
        show_table(["started", "took s", "gap s", "IP address", "status", "URL"], map(_request_row, requests))


def _robots_lines(file: Report) -> list[str]:
    if file["failures"]:
        return [f"It could not be read ({file['failure']}), so we ask for no page until it can."]
    if file["status"] >= 300:
        return [f"The response was HTTP {file['status']}, which allows everything (RFC 9309, 2.3.1)."]
    return file["body"].lstrip("\ufeff").expandtabs().splitlines() or ["It was empty, which allows everything."]


def _request_row(request: Report) -> list[object]:
    took = datetime.fromisoformat(request["ended"]) - datetime.fromisoformat(request["started"])
    gap = "" if request["gap"] is None else f"{request['gap']:.3f}"
    cause = (
        "the certificate of {} names this"
        if request["purpose"] == "certificate"
        else "the robots.txt of {} redirects here"
    )
    note = f"  ({cause.format(other)})" if (other := request["on_behalf_of"]) else ""
    result = request["failure"] or str(request["status"])
    return [request["started"], f"{took.total_seconds():.3f}", gap, request["address"], result, request["url"] + note]
