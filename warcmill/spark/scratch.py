"""One session's temporary folder and Spark's log. Only a log that an error message names outlasts the run."""

import logging
import os
import re
import shutil
import subprocess
import tempfile
import threading
from pathlib import Path

from warcmill.spark.task_logging import relay, task_level

# It waits for its input to close, as it does when we die, and gives the JVM time to notice the same.
_CLEAN_UP = 'read -r _; sleep 3; rm -rf "$@"'
_LOG4J = """
status = error
rootLogger.level = warn
rootLogger.appenderRef.file.ref = file
appender.file.type = File
appender.file.name = file
appender.file.fileName = {log}
appender.file.layout.type = PatternLayout
appender.file.layout.pattern = %d{{HH:mm:ss}} %p %c{{1}}: %m%n%ex
"""
_NOISE = ("WARNING", "Picked up", "Error: Could not create the Java", "Error: A fatal exception")


class Scratch:
    """A temporary folder and a log file, which go even if this process is killed."""

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="warcmill-spark-"))
        self.log = self.folder.with_suffix(".log")
        os.close(os.open(self.log, os.O_CREAT | os.O_EXCL, 0o600))
        self._is_cited = False
        self.log4j = self.folder / "log4j2.properties"
        self.log4j.write_text(_LOG4J.format(log=property_text(str(self.log))))
        self._cleaner = subprocess.Popen(
            ["/bin/sh", "-c", _CLEAN_UP, "warcmill", self.folder, self.log],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self._done = threading.Event()
        self._relay = threading.Thread(target=relay, args=(self.log, self._done), daemon=True)
        if task_level(is_local=True) == logging.DEBUG:
            self._relay.start()

    def note(self, text: str) -> str:
        """Returns a sentence that says where the details are."""
        self._is_cited = True
        if self.folder.exists():  # a start that we cut short ourselves fails after the clearing up
            with self.log.open("a", errors="replace") as log:
                print(text, file=log)
        return f"The details are in {self.log}."

    def log_text(self) -> str:
        try:
            return self.log.read_text(errors="replace")
        except FileNotFoundError:  # as in `note`
            return ""

    def failure_reason(self) -> str:
        """What the log says of why a JVM has ended."""
        lines = self.log_text().splitlines()
        telling = [line for line in lines if line[:1].strip() and not line.startswith(_NOISE)]
        thrown = [line for line in telling if re.search(r"\w(Exception|Error)\b", line)]
        return " ".join(thrown[:1] or telling[-2:])[:400] or "it said nothing"

    def remove(self, *, failed: bool) -> None:
        self._done.set()
        if self._relay.is_alive():
            self._relay.join()
        self._cleaner.kill()
        self._cleaner.communicate()
        shutil.rmtree(self.folder, ignore_errors=True)
        if not (failed and self._is_cited):
            self.log.unlink(missing_ok=True)


def property_text(text: str) -> str:
    """A name or value as Java's .properties files spell it."""
    units = memoryview(text.encode("utf-16")).cast("H")[1:]
    return "".join(chr(unit) if 32 < unit < 127 and chr(unit) not in "\\=:#!" else f"\\u{unit:04x}" for unit in units)
