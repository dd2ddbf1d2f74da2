"""Fits the tasks' memory budget and the executors' containers to each other. Sizes are in MiB, as Spark's are.

The work is done in Python processes, which YARN and Kubernetes count as an executor's memory overhead.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from warcmill.errors import UsageError
from warcmill.memory import DEFAULT_TASK_MEMORY, MIB, MIN_TASK_MEMORY

Property = Callable[[str], str | None]

OVERHEAD = "spark.executor.memoryOverhead"
# What a JVM takes beside its heap, together with Spark's Python daemon.
JVM_SHARE = 512

_PYSPARK_MEMORY = "spark.executor.pyspark.memory"
_FACTORS = ("spark.executor", "spark.yarn.executor", "spark.kubernetes")
_UNITS = {"b": 2**-20, "k": 2**-10, "": 1, "m": 1, "g": 2**10, "t": 2**20}


@dataclass(frozen=True)
class Container:
    """What Spark asks of YARN or Kubernetes for one executor."""

    heap: int
    overhead: int
    cores: int
    slots: int
    is_sized: bool  # whether somebody has said how much is for Python

    @classmethod
    def of(cls, get: Property) -> Self:
        """As the Spark properties describe it, with Spark's defaults for those that are not set."""
        heap = _size(get, "spark.executor.memory", 1024)
        factor = max(_number(get, f"{prefix}.memoryOverheadFactor", 0) for prefix in _FACTORS) or 0.1
        usual = max(int(heap * factor), _size(get, "spark.executor.minMemoryOverhead", 384))
        overhead = _size(get, OVERHEAD, usual) + _size(get, _PYSPARK_MEMORY, 0)
        cores = max(1, int(_number(get, "spark.executor.cores", 1)))
        slots = max(1, int(cores / (_number(get, "spark.task.cpus", 1) or 1)))
        return cls(heap, overhead, cores, slots, is_sized=bool(get(OVERHEAD) or get(_PYSPARK_MEMORY)))

    def overhead_for(self, task_memory: int | None) -> int:
        """The overhead that gives each task so many bytes, or the default budget."""
        return self.slots * math.ceil((task_memory or DEFAULT_TASK_MEMORY) / MIB) + JVM_SHARE

    def sized(self, task_memory: int | None, largest: float = math.inf) -> dict[str, str]:
        """The property to set, unless the user has. The default budget gives way to the `largest` container."""
        if self.is_sized:
            return {}
        wanted = self.overhead_for(task_memory)
        if task_memory is None and self.heap + self.overhead <= largest:
            wanted = int(min(wanted, largest - self.heap))
        return {OVERHEAD: f"{max(wanted, self.overhead)}m"}

    def budget(self, task_memory: int | None, warn: Callable[[str], None]) -> int:
        """The bytes for one task: `task_memory` if it is given, and otherwise the task's share of the overhead."""
        share = (self.overhead - JVM_SHARE) * MIB // self.slots
        needed = task_memory or MIN_TASK_MEMORY
        if share >= needed:
            return task_memory or share
        trouble = (
            f"An executor has {self.overhead} MiB of memory overhead, which must hold {JVM_SHARE} MiB for its JVM and "
            f"{self.slots} x {needed // MIB} MiB for its tasks"
        )
        hint = f"Set {OVERHEAD} to {self.overhead_for(task_memory)}m, or give it fewer cores."
        # The limit is on the container as a whole, and all but the large joins leave most of the heap untouched.
        if share + self.heap * MIB // self.slots < needed:
            raise UsageError(f"{trouble}, so it would be killed. {hint}")
        warn(f"{trouble}, so it may be killed. {hint}")
        return needed


def has_containers(master: str) -> bool:
    """Whether this kind of cluster kills an executor that takes more memory than it asked for."""
    return master.startswith(("yarn", "k8s://"))


def _size(get: Property, name: str, default: int) -> int:
    if not (text := get(name)):
        return default
    if size := re.fullmatch(r"(\d+)(?:([kmgt])b?|(b?))", text.strip().lower()):
        return int(int(size[1]) * _UNITS[size[2] or size[3]])
    raise UsageError(f"{name} is {text!r}, which Spark does not take for a size. Write one such as 6g or 6656m.")


def _number(get: Property, name: str, default: float) -> float:
    if not (text := get(name)):
        return default
    if re.fullmatch(r"\d*\.?\d+", text.strip()):
        return float(text)
    raise UsageError(f"{name} is {text!r}, which is not a number. Write one such as 4 or 0.5.")
