"""A spark-submit command line, and the Spark properties that it comes to."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from warcmill.spark.home import default_properties

_PROPERTY_OF = {"--master": "spark.master", "--deploy-mode": "spark.submit.deployMode"}
_ENVIRONMENT = {"MASTER": "spark.master", "DEPLOY_MODE": "spark.submit.deployMode"}
_WITH_VALUE = (*_PROPERTY_OF, "--conf", "-c", "--properties-file")
_DRIVER_SIZES = (
    "spark.driver.memoryOverhead",
    "spark.yarn.driver.memoryOverhead",
    "spark.driver.memoryOverheadFactor",
    "spark.driver.minMemoryOverhead",
)
# The driver's Python takes some hundreds of MiB with its libraries, and more for a large round. Spark allows 384.
_DRIVER_OVERHEAD = "2g"
_DRIVER_PYTHONS = (
    "spark.pyspark.driver.python",
    "spark.pyspark.python",
    "spark.yarn.appMasterEnv.PYSPARK_DRIVER_PYTHON",
    "spark.yarn.appMasterEnv.PYSPARK_PYTHON",
)


class SparkSubmit:
    """A spark-submit command with the user's options, up to the job's file."""

    def __init__(self, program: str, options: Sequence[str]) -> None:
        self.program = program
        self._options = list(options)
        given = list(_values(options))
        self.properties = {
            **{name: os.environ[variable] for variable, name in _ENVIRONMENT.items() if variable in os.environ},
            **dict(re.findall(r"(?m)^[ \t]*(spark[^\s=:]*)[ \t]*[=:]?[ \t]*(.*?)[ \t\r]*$", self._files(dict(given)))),
            **dict(value.partition("=")[::2] for option, value in given if option in ("--conf", "-c")),
            **{_PROPERTY_OF[option]: value for option, value in given if option in _PROPERTY_OF},
        }

    @property
    def is_cluster_mode(self) -> bool:
        return self.properties.get("spark.submit.deployMode") == "cluster"

    @property
    def driver_python(self) -> str:
        """The Python of a driver in the cluster. PYSPARK_DRIVER_PYTHON is ignored: it names this machine's."""
        named = [*map(self.properties.get, _DRIVER_PYTHONS), os.environ.get("PYSPARK_PYTHON")]
        is_in_image = self.properties.get("spark.master", "").startswith("k8s://")
        return next(filter(None, named), "python3" if is_in_image else sys.executable)

    def for_client_mode(self) -> list[str]:
        """Return the command with the mode spelt out, in case spark-submit finds defaults that we have not."""
        return [self.program, "--deploy-mode", "client", *self._options]

    def for_cluster_mode(self) -> list[str]:
        """Return the command with the properties that must be set before the driver starts."""
        added = {
            "spark.pyspark.driver.python": self.driver_python,
            "spark.yarn.submit.waitAppCompletion": "true",
            "spark.kubernetes.submission.waitAppCompletion": "true",
        }
        if not any(name in self.properties for name in _DRIVER_SIZES):
            added[_DRIVER_SIZES[0]] = _DRIVER_OVERHEAD
        return [self.program, *self._options, *(f"--conf={name}={value}" for name, value in added.items())]

    def _files(self, given: dict[str, str]) -> str:
        """The text of the files of properties that it reads, the weaker first."""
        defaults = default_properties(Path(os.environ.get("SPARK_HOME") or Path(self.program).resolve().parents[1]))
        if "--properties-file" in given:
            with suppress(OSError):  # spark-submit will say so
                own = Path(given["--properties-file"]).read_text(encoding="utf-8", errors="replace")
                return f"{defaults}\n{own}" if "--load-spark-defaults" in self._options else own
        return defaults


def _values(options: Sequence[str]) -> Iterator[tuple[str, str]]:
    words = iter(options)
    for word in words:
        option, equals, value = word.partition("=")
        if option in _WITH_VALUE:
            yield option, value if equals else next(words, "")
