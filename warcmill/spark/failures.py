"""Finds the one line that matters in what Spark throws."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from warcmill.errors import StorageError, UsageError, WarcmillError

_MARK = "warcmill-error:"
_KINDS = (UsageError, StorageError, WarcmillError)
_UNREADABLE = r"InvalidClassException: (org\.apache\.spark|scala)\."
_FATAL_OUT_OF_MEMORY = r"Uncaught exception in thread .*\njava\.lang\.OutOfMemoryError: (Java heap|GC overhead)"


def reporting(work: Callable[[Iterable[Any]], Iterable[Any]], items: Iterable[Any]) -> Iterator[Any]:
    """Runs a task, and marks our errors so that the driver can find them in the text of Java's exception."""
    try:
        yield from work(items)
    except WarcmillError as error:
        kind = next(number for number, kind in enumerate(_KINDS) if isinstance(error, kind))
        raise RuntimeError(_MARK + json.dumps([kind, str(error)])) from None


def reported_in(text: str) -> WarcmillError | None:
    """The error that `reporting` has marked in this text, if any."""
    if found := re.search(rf'{_MARK}(\[\d, ".*"\])', text):
        kind, message = json.loads(found[1])
        return _KINDS[kind](message)
    return None


def version_clash_in(text: str, ours: str) -> UsageError | None:
    """The error for mixed Spark versions, if the text shows it. They only fail to read each other's messages."""
    if not re.search(_UNREADABLE, text):
        return None
    return UsageError(
        f"The cluster runs another version of Spark than this driver's {ours}, so point SPARK_HOME at the cluster's."
    )


def full_heap_in(log: str) -> WarcmillError | None:
    """The error for a local JVM that a task has run out of memory. Its jobs only learn that it was shut down."""
    if not re.search(_FATAL_OUT_OF_MEMORY, log):
        return None
    return WarcmillError(
        "Spark's JVM ran out of memory. Give it a larger heap with --set spark.conf.spark.driver.memory=SIZE, or with "
        "spark-submit's --driver-memory. What was committed is safe, and the same command resumes."
    )


def text_of(error: BaseException) -> str:
    """An exception's class and message, or nothing if those cannot be had."""
    try:
        return f"{type(error).__name__}: {error}"
    except Exception:  # it asks the JVM, which may be what died
        return ""


def cause_in(text: str) -> str:
    """The line of a failure that names its cause. A Python task's exception comes before Java's account of it."""
    if "because SparkContext was shut down" in text or "SparkContext has been shutdown" in text:
        return "it was told to stop, by a signal to spark-submit or by the cluster"
    lines = re.findall(r"^(?:Caused by: |: )?([\w.]+(?:Error|Exception)\b.*)", text, re.MULTILINE)
    causes = [line for line in lines if not line.startswith(("Py4J", "Connection"))]
    in_python = [line for line in lines[1:] if not line.startswith(("org.", "java."))]
    return next(iter(in_python + causes), "its JVM has ended, perhaps for lack of memory")[:400]
