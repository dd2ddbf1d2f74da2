"""The machines of a cluster. Capacity is counted in cores, and each core runs one task."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any

from warcmill.errors import UsageError

EXECUTOR_CORES = 4

_DEFAULT_FAMILIES = {
    "x86_64": ("m7i", "m7a", "m6i", "m6a", "m5", "m5a", "r6i", "r5"),
    "aarch64": ("m7g", "m6g", "m7gd", "m6gd", "r7g", "r6g"),
}
# Only these families have the 4 GiB a core that an executor's share of YARN's memory takes.
_TYPE = re.compile(r"(?P<kind>[mr])(?:[4-9]|[1-9]\d)(?P<graviton>g?)[a-z-]*\.(?P<multiple>[1-9]\d*)?xlarge")
# The least that EMR leaves to YARN of a machine of each kind, and what the application master takes of that.
_YARN_MIB_PER_CORE = {"m": 2928, "r": 5856}
_MASTER_MIB = 1024
_MAX_TYPES = 30
_SPOT_WAIT_MINUTES = 10
_DISK_GIB_PER_CORE = 16
_MAX_DISK_GIB = 1024  # of one volume


@dataclass(frozen=True)
class Fleets:
    """The instance fleets of a cluster: how many cores are bought in which way, and of which types."""

    architecture: str  # as wheels name it
    on_demand_cores: int
    spot_cores: int
    chosen_types: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for flag, cores in ("--on-demand-cores", self.on_demand_cores), ("--spot-cores", self.spot_cores):
            if cores % EXECUTOR_CORES:
                raise UsageError(f"{flag} {cores} does not fill whole executors. Give a multiple of {EXECUTOR_CORES}.")
        if len(self.types) > _MAX_TYPES:
            raise UsageError(f"EMR takes at most {_MAX_TYPES} instance types in a fleet. Name fewer.")
        for name in self.types:
            if bool(_parsed(name)["graviton"]) != (self.architecture == "aarch64"):
                raise UsageError(
                    f"{name} is not an {self.architecture} machine, and all nodes get the same wheels. "
                    "Name only Graviton types with --graviton, and none without it."
                )

    @property
    def types(self) -> list[str]:
        defaults = (f"{family}.2xlarge" for family in _DEFAULT_FAMILIES[self.architecture])
        return [name for name in dict.fromkeys(self.chosen_types or defaults) if name not in self.left_out]

    @property
    def cores(self) -> int:
        return self.on_demand_cores + self.spot_cores

    def holding(self, executor_cores: int, executor_mib: int) -> "Fleets":
        """A machine that cannot give all its cores to such executors would be paid for in vain."""

        def is_filled(name: str) -> bool:
            room = _cores(name) * _YARN_MIB_PER_CORE[_parsed(name)["kind"]] - _MASTER_MIB
            return 0 < _cores(name) // executor_cores * executor_mib <= room

        return self._only(
            is_filled,
            f"Executors of {executor_cores} cores and {executor_mib:,} MiB cannot fill {{}}. Lower spark.task_memory "
            "or the executors' size, or name larger or r types with --instance-type.",
        )

    def within(self, offered: Collection[str], where: str) -> "Fleets":
        """One type that is not offered would fail the whole cluster."""
        return self._only(
            offered.__contains__,
            f"EMR does not offer {{}} {where}. Check --release, or name others with "
            "--instance-type: `aws emr list-supported-instance-types` lists them.",
        )

    def _only(self, will_do: Callable[[str], bool], refusal: str) -> "Fleets":
        """Default types that will not do are left out. Chosen ones are refused, and take the place of {}."""
        unfit = tuple(name for name in self.types if not will_do(name))
        if unfit and (self.chosen_types or len(unfit) == len(self.types)):
            raise UsageError(refusal.replace("{}", ", ".join(unfit), 1))
        return replace(self, left_out=self.left_out + unfit)

    def request(self) -> list[dict[str, Any]]:
        # The primary node runs the driver and no tasks, and EMR counts it as one unit.
        primary = [{"InstanceType": name} for name in self.types]
        workers = [_worker(name) for name in self.types]
        on_demand = {"OnDemandSpecification": {"AllocationStrategy": "lowest-price"}}
        spot = {
            "SpotSpecification": {
                "AllocationStrategy": "price-capacity-optimized",
                "TimeoutDurationMinutes": _SPOT_WAIT_MINUTES,
                "TimeoutAction": "SWITCH_TO_ON_DEMAND",
            }
        }
        fleets = [
            ("MASTER", "TargetOnDemandCapacity", 1, primary, on_demand),
            ("CORE", "TargetOnDemandCapacity", self.on_demand_cores, workers, on_demand),
            ("TASK", "TargetSpotCapacity", self.spot_cores, workers, spot | on_demand),
        ]
        return [
            {"InstanceFleetType": role, target: capacity, "InstanceTypeConfigs": types, "LaunchSpecifications": launch}
            for role, target, capacity, types, launch in fleets
            if capacity
        ]


def _worker(name: str) -> dict[str, Any]:
    cores = _cores(name)
    disk = {"VolumeSpecification": {"VolumeType": "gp3", "SizeInGB": min(cores * _DISK_GIB_PER_CORE, _MAX_DISK_GIB)}}
    # The application master idles, but YARN counts it as a core. Without a spare one it would displace an executor.
    # EMR's own figure would also be twice the true one on m4.
    yarn = {"yarn.nodemanager.resource.cpu-vcores": str(cores + 1)}
    return {
        "InstanceType": name,
        "WeightedCapacity": cores,
        "EbsConfiguration": {"EbsBlockDeviceConfigs": [disk]},
        "Configurations": [{"Classification": "yarn-site", "Properties": yarn}],
    }


def _cores(name: str) -> int:
    return 4 * int(_parsed(name)["multiple"] or 1)


def _parsed(name: str) -> re.Match[str]:
    if match := _TYPE.fullmatch(name):
        return match
    raise UsageError(
        f"--instance-type {name}: tasks need 4 GiB a core. Name an m or r type from m4.xlarge up, such as m7i.2xlarge."
    )
