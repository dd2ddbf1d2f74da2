"""dedup: duplicates, mirrors and soft 404s."""

from warcmill.cli.options import Options, Report, stage_command
from warcmill.cli.output import counted, say


@stage_command
def dedup(options: Options) -> None:
    """Mark duplicates, mirrors and soft 404s, so that the crawl spends fewer requests on them."""
    from warcmill.jobs.dedup import dedup

    options.run_stage(dedup, _show)


def _show(report: Report) -> None:
    kinds = ", ".join(f"{count:,} {kind.replace('_', ' ')}" for kind, count in report["kinds"].items() if count)
    found = f"{counted(report['duplicates'], 'duplicate')} among {counted(report['urls'], 'fetched URL')}"
    say(f"{found}: {kinds}." if kinds else f"{found}.")
    say(f"{report['newly_marked']:,} newly marked, {report['cleared']:,} cleared.")
    say(f"{counted(report['verdicts'], 'verdict')}: hosts and URL patterns that get a lower priority for duplicates.")
