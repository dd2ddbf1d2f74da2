"""inject: seeds into the CrawlDB."""

from typing import Annotated

from warcmill.cli.options import Options, argument, stage_command


@stage_command
def inject(
    options: Options,
    seeds: Annotated[list[str], argument("SEEDS...", "URLs, or lists of them: files, folders, s3:// or https://.")],
) -> None:
    """Add seeds to the CrawlDB, the table of every known URL."""
    from warcmill.cli.stage import open_driver
    from warcmill.jobs.inject import inject

    with open_driver(options.open(create=True), save=False) as driver:
        report = inject(driver, seeds)
    options.tell(report)  # the progress line has given the counts
