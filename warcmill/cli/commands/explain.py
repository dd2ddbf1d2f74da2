"""explain: what happened to one URL."""

from typing import Annotated

from warcmill.cli.options import Options, Report, argument, crawl_command
from warcmill.cli.output import counted, duration, heading, say, show_facts, show_table, when

_STATES = {None: "not in the CrawlDB", "unfetched": "not fetched yet", "denied": "denied by robots.txt"}
_HISTORY_SHOWN = 20


@crawl_command
def explain(options: Options, url: Annotated[str, argument("URL", "The URL. It need not be normalised.")]) -> None:
    """Say what happened to a URL and when it is fetched next, or what keeps it out."""
    from warcmill.reports.explain import explain

    options.show(explain(options.open(), url), _show)


def _show(report: Report) -> None:
    say(report["url"], "bold")
    show_facts(_facts(report))
    if report["obstacles"]:
        heading("What holds it back")
    for obstacle in report["obstacles"]:
        say(f"  {obstacle['message']}" + (f" Next try: {when(obstacle['until'])}." if obstacle["until"] else ""))
    if report["similar"]:
        heading("Known under another spelling")
        show_table([], ([url] for url in report["similar"]))
    if report["verdicts"]:
        heading("Verdicts: dedup found duplicates here, so its priority is multiplied by the least weight")
        rows = ([one["verdict"], one["weight"], one["pattern"] or "(all)", one["detail"]] for one in report["verdicts"])
        show_table(["verdict", "weight", "pattern", "detail"], rows)
    if len(report["path"]) > 1:
        heading("How it was found")
        show_table([], (["→" if step else "", url] for step, url in enumerate(report["path"])))
    if history := report["history"]:
        heading(
            "History"
            + (f" (the last of {counted(len(history), 'fetch attempt')})" if len(history) > _HISTORY_SHOWN else "")
        )
        rows = (
            [one["time"], one["segment"], one["outcome"], one["status"], one["redirect_to"] or one["reason"]]
            for one in history[-_HISTORY_SHOWN:]
        )
        show_table(["time", "segment", "outcome", "status", "detail"], rows)


def _facts(report: Report) -> dict[str, object]:
    get = report.get
    state = _STATES.get(report["state"]) or report["state"]
    return {
        "State": state + (f" (HTTP {status})" if (status := get("status")) else ""),
        "Reason": get("reason"),
        "Failures in a row": get("retries") or None,
        "Redirects to": get("redirect_to"),
        "Requested as": get("request_url"),
        "Kind": get("kind"),
        "Pattern": get("url_pattern"),
        "First seen": when(get("first_seen")),
        "Referrer": report["referrer"] or ("none: it is a seed" if get("depth") == 0 else None),
        "Last fetch": when(get("last_fetch")),
        "Last change": when(get("last_change")),
        "Next fetch": when(report["next_visit"]) or "none is planned",
        "Recrawl interval": get("interval") and duration(report["interval"]) + " (fixed)" * bool(get("fixed_interval")),
        **{name.capitalize(): get(name) for name in ("depth", "score", "rank", "topic", "language", "signals")},
        "Priority": report["priority"] and _priority_in_words(**report["priority"]),
        "Previous page": get("previous_page") and f"{report['previous_page']}, whose priority it inherits",
        "Next page": get("next_page"),
        "Type": get("mime"),
        "Parse error": get("parse_error"),
        "Duplicate of": get("duplicate_of") and f"{report['duplicate_of']} ({report['duplicate_kind']})",
        "Capture": get("capture_file")
        and [report["capture_file"], f"offset {report['capture_offset']}, length {report['capture_length']}"],
        "Seed metadata": get("metadata"),
    }


def _priority_in_words(priority: float, **factors: float) -> str:
    named = ", ".join(f"{name} {value:.3g}" for name, value in factors.items() if value != 1)
    return f"{priority:.3g}" + (f", from {named}" if named else "")
