"""Spark's daemon for a local run. It imports the tasks' code once, which saves each forked worker 2 s of CPU."""

import gc
import importlib
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.machinery import PathFinder
from pathlib import Path


def prefer_installed_pyspark() -> None:
    """Takes Spark's archives off the path. They hold no bytecode, and every task would reread their indexes."""
    ours = ("pyspark.zip", "py4j-*.zip", "spark-core*.jar")
    archives = [entry for entry in sys.path if any(map(Path(entry).match, ours))]
    others = [entry for entry in sys.path if entry not in archives]
    package = PathFinder.find_spec("pyspark", others)
    home = Path(package.origin).parent.resolve() if package and package.origin else None
    if home and all(Path(archive).resolve().is_relative_to(home) for archive in archives):
        sys.path[:] = others
        for archive in archives:
            sys.path_importer_cache.pop(archive, None)


def _ending_quietly(serve: Callable[..., int], *arguments: object) -> int:
    """When Spark stops, an idle worker would print a traceback for its closed socket."""
    try:
        return serve(*arguments)
    except ConnectionError:
        os._exit(0)


def main() -> None:
    """Imports the tasks' code, and then runs PySpark's daemon."""
    # `python -m` put the working folder first, where a stray file would shadow a library.
    if not sys.flags.safe_path:
        sys.path.append(sys.path.pop(0))
    prefer_installed_pyspark()
    gc.disable()
    from pyspark import daemon

    # On macOS, libcurl's set-up calls system frameworks that a forked child may not use afterwards.
    if sys.platform == "linux":
        importlib.import_module("warcmill.jobs.crawl")
    gc.freeze()  # Spark collects after every task, which now skips all of the above
    gc.enable()
    # PySpark has no hook for this, and under spark-submit the traceback would reach the terminal.
    daemon.worker = partial(_ending_quietly, daemon.worker)
    with suppress(SystemExit):
        daemon.manager()
    os._exit(0)


if __name__ == "__main__":
    main()
