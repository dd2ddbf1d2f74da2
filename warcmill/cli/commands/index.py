"""index: the archive's CDXJ and columnar indexes."""

from warcmill.cli.options import Options, Report, stage_command
from warcmill.cli.output import counted, say


@stage_command
def index(options: Options) -> None:
    """Add the finished segments to the CDXJ and columnar indexes. `crawl` does this when it ends."""
    from warcmill.jobs.index import index

    options.run_stage(index, _show)


def _show(report: Report) -> None:
    added = f"Indexed {counted(report['captures'], 'capture')} from {counted(len(report['segments']), 'segment')}."
    say(added if report["segments"] else "No finished segment is missing from the index.")
    if report["unfinished"]:
        say(f"Not yet fetched or parsed, and so left out: {counted(len(report['unfinished']), 'segment')}.")
