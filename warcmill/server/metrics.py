"""/metrics: the crawl's figures in Prometheus's text format."""

from collections.abc import Iterator, Mapping
from datetime import datetime

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from warcmill.reports.status import status
from warcmill.server.context import served

_TYPE = "text/plain; version=0.0.4; charset=utf-8"


def metrics(request: Request) -> Response:
    """Counters cover finished tasks only, so they never fall. Running tasks have gauges of their own."""
    site = served(request)
    crawl = site.crawl()
    stats, now = site.overview.totals(crawl), status(crawl)
    tasks = [task for segment in now["pending"] for task in segment["tasks"]]
    subsets = [subset for collection in stats["collections"].values() for subset in collection.values()]
    ended = {stage: datetime.fromisoformat(report["ended"]).timestamp() for stage, report in now["reports"].items()}
    families = [
        _family("running", "1 while a crawl loop or a fetch task runs", bool(now["loop"] or tasks)),
        _family("paused", "1 while the crawl is paused", now["paused"]),
        _family("rounds_total", "Rounds applied", now["rounds"]),
        _family("pages_total", "Pages fetched", stats["pages"]),
        _family("requests_total", "Requests made", stats["requests"]),
        _family("downloaded_bytes_total", "Bytes of bodies, after decompression", stats["bytes"]),
        _family("errors_total", "Requests that failed", stats["errors"], "error"),
        _family("urls", "Known URLs by state", stats["states"], "state"),
        _family("urls_by_standing", "Known URLs by whether they will be fetched", stats["standings"], "standing"),
        _family("hosts", "Hosts that are known, tried, held up or opted out", stats["hosts"], "kind"),
        _family("pending_segments", "Segments that wait for fetch, parse or updatedb", len(now["pending"])),
        _family("tasks", "Fetch tasks that are running", len(tasks)),
        *(
            _family(f"tasks_{name}", f"The running tasks' {words}", sum(task[name] for task in tasks))
            for name, words in (("pages", "pages"), ("errors", "errors"), ("queued", "queued URLs"))
        ),
        _family("archive_bytes", "The size of the archive", sum(subset["bytes"] for subset in subsets)),
        _family("stage_ended_timestamp_seconds", "When each stage last ended", ended, "stage"),
    ]
    return Response("".join(line for family in families for line in family), media_type=_TYPE)


def _family(name: str, meaning: str, values: float | Mapping[str, float], label: str = "") -> Iterator[str]:
    name = f"warcmill_{name}"
    yield f"# HELP {name} {meaning}.\n# TYPE {name} {'counter' if name.endswith('_total') else 'gauge'}\n"
    if not isinstance(values, Mapping):
        yield f"{name} {values + 0}\n"
        return
    for text, value in values.items():
        escaped = text.replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n")
        yield f'{name}{{{label}="{escaped}"}} {value}\n'


ROUTES = [Route("/metrics", metrics)]
