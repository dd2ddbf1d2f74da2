"""rank: link graphs and their scores."""

from warcmill.cli.options import Options, Report, stage_command
from warcmill.cli.output import counted, say


@stage_command
def rank(options: Options) -> None:
    """Build the page, host and domain graphs, and score them with PageRank and HITS."""
    from warcmill.jobs.rank import LEVELS, rank

    def show(report: Report) -> None:
        if report["output"] is None:
            say("The CrawlDB has no URLs to rank. Add some with `warcmill crawl URL`.")
            return
        for level in LEVELS:
            say(f"{counted(report[level]['vertices'], level)}, {counted(report[level]['edges'], 'link')}")
        say(f"The graphs and scores are in {report['output']}")

    options.run_stage(rank, show)
