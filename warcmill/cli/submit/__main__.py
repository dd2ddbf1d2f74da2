"""Run as `python -m warcmill.cli.submit SPARK_SUBMIT [ITS OPTIONS] -- JOB_FILE [THE STAGE'S ARGUMENTS]`."""

import os
import signal
import sys
from pathlib import Path

from warcmill.cli.submit.command import SparkSubmit

if __name__ == "__main__":
    dashes = sys.argv.index("--")
    command, (job, *arguments) = SparkSubmit(sys.argv[1], sys.argv[2:dashes]), sys.argv[dashes + 1 :]
    if command.properties.get("spark.master", "").lower() == "none":
        os.execv(sys.executable, [sys.executable, "-P", job, *arguments, "--master=none"])
    elif command.is_cluster_mode:
        from warcmill.cli.submit.client import run_in_cluster

        run_in_cluster(command, Path(job).stem, arguments)
    else:
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and so would the program
        os.execv(command.program, [*command.for_client_mode(), job, *arguments])
