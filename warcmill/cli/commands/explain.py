"""explain: the answer for one URL."""

from typing import Annotated, Any

import typer

from warcmill.cli.options import Options, crawl_command

_STATES = {
    None: "not in the CrawlDB",
    "unfetched": "not fetched yet",
    "fetched": "fetched",
    "redirect": "redirect",
    "gone": "gone",
    "denied": "denied by robots.txt",
}
_HISTORY_SHOWN = 20


@crawl_command
def explain(options: Options, url: Annotated[str, typer.Argument(metavar="URL", help="In any spelling.")]) -> None:
    """Say what happened to a URL and when it is next visited, or what keeps it out."""
    from warcmill.cli.output import show_json
    from warcmill.reports.explain import explain

    (show_json if options.as_json else _show)(explain(options.open(), url))


def _show(report: dict[str, Any]) -> None:
    from warcmill.cli.output import counted, heading, say, show_facts, show_table, when

    say(report["url"], "bold")
    show_facts(_facts(report))
    if report["obstacles"]:
        heading("In its way")
    for obstacle in report["obstacles"]:
        say(f"  {obstacle['message']}" + (f" Next look: {when(obstacle['until'])}." if obstacle["until"] else ""))
    if report["verdicts"]:
        heading("Verdicts that lower its score")
        rows = ([one["verdict"], one["weight"], one["pattern"] or "(all)", one["detail"]] for one in report["verdicts"])
        show_table(["verdict", "weight", "pattern", "detail"], rows)
    if len(report["path"]) > 1:
        heading("How it was found")
        show_table([], (["→" if step else "", url] for step, url in enumerate(report["path"])))
    if history := report["history"]:
        heading(
            "History" + (f" (the last of {counted(len(history), 'visit')})" if len(history) > _HISTORY_SHOWN else "")
        )
        rows = (
            [one["time"], one["segment"], one["outcome"], one["status"], one["redirect_to"] or one["reason"]]
            for one in history[-_HISTORY_SHOWN:]
        )
        show_table(["time", "segment", "outcome", "status", "detail"], rows)


def _facts(report: dict[str, Any]) -> dict[str, object]:
    from warcmill.cli.output import duration, when

    get = report.get
    state = _STATES.get(report["state"], report["state"])
    return {
        "State": state + (f" (HTTP {status})" if (status := get("status")) else ""),
        "Reason": get("reason"),
        "Failures in a row": get("retries") or None,
        "Redirects to": get("redirect_to"),
        "Requested as": get("request_url"),
        "Kind": get("kind"),
        "First seen": when(get("first_seen")),
        "Referrer": report["referrer"] or ("none: it is a seed" if get("depth") == 0 else None),
        "Last fetch": when(get("last_fetch")),
        "Last change": when(get("last_change")),
        "Next visit": when(report["next_visit"]) or "none as things stand",
        "Interval": get("interval") and duration(report["interval"]) + " (fixed)" * bool(get("fixed_interval")),
        **{name.capitalize(): get(name) for name in ("depth", "score", "rank", "topic", "language", "signals")},
        "Priority": report["priority"] and _priority_in_words(**report["priority"]),
        "Previous page": get("previous_page") and f"{report['previous_page']}, whose priority it inherits",
        "Next page": get("next_page"),
        "Type": get("mime"),
        "Not read in full": get("parse_error"),
        "Duplicate of": get("duplicate_of") and f"{report['duplicate_of']} ({report['duplicate_kind']})",
        "Capture": get("capture_file")
        and [report["capture_file"], f"offset {report['capture_offset']}, length {report['capture_length']}"],
        "Seed metadata": get("metadata"),
    }


def _priority_in_words(priority: float, **factors: float) -> str:
    named = ", ".join(f"{name} {value:.3g}" for name, value in factors.items() if value != 1)
    return f"{priority:.3g}" + (f", from {named}" if named else "")


def register(root: typer.Typer) -> None:
    root.command()(explain)
