"""Which Spark runs a job: the one in SPARK_HOME, or the one that came with pyspark. Its JVM and Python must match."""

import importlib.util
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from warcmill.errors import UsageError, WarcmillError
from warcmill.spark.java import WITHOUT_SPARK

OLDEST = (3, 5)


@dataclass(frozen=True)
class SparkHome:
    """An installation of Spark: the folder that holds its bin/, jars/ and python/."""

    folder: Path

    @property
    def version(self) -> str:
        core = next(self.folder.glob("jars/spark-core_*-*.jar"), None)
        return core.stem.partition("_")[2].partition("-")[2] if core else ""

    def provide_pyspark(self) -> None:
        """Have `import pyspark` take this Spark's own. The JVM gives the same to the tasks."""
        if self != _installed() and "pyspark" not in sys.modules:
            sys.path[:0] = map(str, sorted(self.folder.glob("python/lib/*.zip")))


def find_spark(*, bare: bool = False) -> SparkHome:
    """Finds Spark. A `bare` JVM has only the folder's jars, so for it an unfit SPARK_HOME is passed over."""
    named, installed = os.environ.get("SPARK_HOME"), _installed()
    home = SparkHome(Path(named).resolve()) if named else installed
    if home and bare and installed and not (_is_supported(home.version) and any(home.folder.glob("jars/hadoop-*"))):
        return installed
    if home is None:
        raise WarcmillError(
            f"Spark was not found. Set SPARK_HOME, or run: {sys.executable} -m pip install pyspark\n{WITHOUT_SPARK}"
        )
    if not home.version:
        raise UsageError(f"SPARK_HOME is {home.folder}, which has no jars/spark-core*.jar. Correct it, or unset it.")
    check_versions(home.version, home.version)
    return home


def check_versions(spark: str, pyspark: str) -> None:
    """Refuse a Spark that is too old, or a pyspark of another release line than its JVM."""
    if not _is_supported(spark):
        raise UsageError(f"This is Spark {spark}, so point SPARK_HOME at Spark 3.5 or later, which warcmill needs.")
    if release_line(spark) != release_line(pyspark):
        raise UsageError(
            f"The JVM runs Spark {spark} but Python has imported pyspark {pyspark}, so take that pyspark off "
            "PYTHONPATH, or point SPARK_HOME at a Spark of its version."
        )


def release_line(version: str) -> tuple[int, ...]:
    """The major and minor version: (3, 5) for 3.5.6-amzn-1."""
    return tuple(map(int, re.findall(r"\d+", version)[:2]))


def default_properties(home: Path) -> str:
    """The text of the spark-defaults.conf that this Spark's spark-submit reads."""
    file = Path(os.environ.get("SPARK_CONF_DIR") or home / "conf", "spark-defaults.conf")
    return file.read_text(encoding="utf-8", errors="replace") if file.is_file() else ""


def _is_supported(version: str) -> bool:
    return release_line(version) >= OLDEST


def _installed() -> SparkHome | None:
    package = importlib.util.find_spec("pyspark")
    home = SparkHome(Path(package.origin).parent.resolve()) if package and package.origin else None
    return home if home and home.version else None
