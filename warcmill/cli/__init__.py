"""The command line. Commands import their work when they run, so that --help is fast."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Callable, Sequence

from warcmill.errors import WarcmillError


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command, and exit with its status."""
    # Spark gives each core a task, and a thread pool for each library in each task would only get in the way.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(50_000)  # At Python's 700, collections that free nothing take a tenth of the start.
    atexit.register(gc.freeze)  # The last collections take 0.2 s, to free what the exit frees anyway.
    from warcmill.cli.app import app

    try:
        run_app(app, arguments)
    finally:
        if "PYSPARK_GATEWAY_PORT" in os.environ:  # under spark-submit
            from warcmill.spark.session import register_with_yarn

            register_with_yarn()


def run_app(app: Callable[..., object], arguments: Sequence[str] | None) -> None:
    """Run a typer application. An error of ours is shown as its message alone."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # crawled text may not fit the terminal's encoding
    try:
        app(arguments, prog_name="warcmill")
    except WarcmillError as error:
        from warcmill.cli.output import show_error

        show_error(str(error))
        sys.exit(error.exit_status)
