"""Brings the items up to date for a command that reads them, if that needs no Spark."""

from warcmill.cli.output import command_line, err, show_warning
from warcmill.crawldb.crawl import Crawl
from warcmill.errors import WarcmillError
from warcmill.reports.items.backlog import backlog

# Rows of extract's table `visits`, one for each fetch. So many take about two minutes on real shops' pages.
MAX_VISITS = 2000


def catch_up(crawl: Crawl, folder: str) -> int:
    """Run extract if little is waiting, or else warn. Returns how many fetches are still unextracted."""
    from warcmill.jobs.driver import Driver
    from warcmill.jobs.extract import extract
    from warcmill.spark.engine import without_spark

    waiting = backlog(crawl)
    if not waiting.reason:
        return 0
    try:
        if backlog(crawl, load_plugins=True).visits <= MAX_VISITS:
            err.print("Extracting the items first.")
            with without_spark(crawl.settings.spark.task_memory) as engine:
                extract(Driver(crawl, engine), max_wait=0)
            return 0
    except WarcmillError as error:  # such as a crawl that we may only read
        if not waiting.has_run:
            raise
        show_warning(str(error))
    advice = f"{waiting.reason} Run `{command_line('extract', '--dir', folder)}`."
    if not waiting.has_run:
        raise WarcmillError(advice)
    show_warning(f"This is out of date. {advice}")
    return waiting.visits
