"""The submitter of a stage in cluster deploy mode. It stands in for the driver on this machine."""

import re
import subprocess
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated

import typer

from warcmill.cli import run_app
from warcmill.cli.options import Options, stage_command
from warcmill.cli.stage import stop_on_signal
from warcmill.cli.submit.bundle import write_bundle
from warcmill.cli.submit.command import SparkSubmit
from warcmill.cli.submit.relay import PERIOD, Relay
from warcmill.errors import StorageError, UsageError, WarcmillError
from warcmill.spark.containers import has_containers
from warcmill.spark.scratch import Scratch

_INTERRUPTED = 130


def run_in_cluster(command: SparkSubmit, stage: str, arguments: Sequence[str]) -> None:
    """Submit a stage, and exit with its driver's status. Mistakes that can be found here are refused first."""
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)

    @app.command(context_settings={"ignore_unknown_options": True})
    @stage_command
    def submit(options: Options, words: Annotated[list[str] | None, typer.Argument()] = None) -> None:
        if not has_containers(master := command.properties.get("spark.master", "yarn")):
            raise UsageError(f"{master} has no cluster deploy mode for Python. Use client mode, YARN or Kubernetes.")
        crawl = options.open(create=stage == "inject")
        crawl.check_settings()
        relay, scratch, status = Relay(crawl.store), Scratch(), None
        try:
            bundle = write_bundle(scratch.folder, stage, options, words or [], crawl.settings, relay)
            status = _follow([*command.for_cluster_mode(), str(bundle)], relay, scratch)
            if status is None:
                raise _no_exit_status(command, scratch)
        finally:
            scratch.remove(failed=status is None)
        raise typer.Exit(status)

    run_app(app, arguments)


def _follow(words: list[str], relay: Relay, scratch: Scratch) -> int | None:
    """The last status that a driver has given by the time that spark-submit ends."""
    statuses, stop = [], threading.Event()
    with stop_on_signal(stop), scratch.log.open("ab") as log:
        relay.open()
        # Out of Ctrl-C's reach: its end is how we learn of the application's.
        process = subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)
        is_withdrawn = False
        while process.poll() is None:
            with suppress(StorageError):  # it is tried again, and the driver meets the same trouble
                if stop.is_set() and not is_withdrawn:
                    relay.withdraw()
                    is_withdrawn = True
                statuses.append(relay.deliver())
            with suppress(subprocess.TimeoutExpired):
                process.wait(PERIOD) if stop.is_set() else stop.wait(PERIOD)
        relay.withdraw()  # if it is spark-submit that has died, the driver must not go on alone
        statuses.append(relay.deliver())
    return next(
        (status for status in reversed(statuses) if status is not None), _INTERRUPTED if stop.is_set() else None
    )


def _no_exit_status(command: SparkSubmit, scratch: Scratch) -> WarcmillError:
    application = re.search(r"\bapplication_\d+_\d+", scratch.log_text())
    if application is None and command.properties.get("spark.master", "yarn") == "yarn":
        return WarcmillError(f"spark-submit failed: {scratch.failure_reason()}\n{scratch.note('')}")
    look = f"`yarn logs -applicationId {application[0]}` shows its log." if application else "Look in its pod's log."
    return WarcmillError(
        f"The driver ended without an exit status. {look} Its machine needs warcmill installed for "
        f"{command.driver_python}, or for another Python that PYSPARK_PYTHON names, and the crawl must be on S3 or in "
        f"a folder that every machine mounts.\n{scratch.note('')}"
    )
