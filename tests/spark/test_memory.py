"""The tasks' budget and the executors' containers. tests/yarn shows that YARN is asked for what is worked out here."""

import pytest

from warcmill.errors import UsageError
from warcmill.memory import MIB
from warcmill.spark.containers import OVERHEAD, Container


def container(**properties):
    return Container.of({f"spark.{name.replace('_', '.')}": str(value) for name, value in properties.items()}.get)


@pytest.mark.parametrize(
    ("properties", "chosen", "largest", "overhead"),
    [
        ({}, None, 8192, "2048m"),
        ({"executor_cores": 4, "task_cpus": 2}, None, 8192, "3584m"),
        ({"executor_cores": 4}, 600 * MIB, 8192, "2912m"),
        ({"executor_cores": 5, "executor_memory": "4g"}, None, 8192, "4096m"),
        ({"executor_cores": 5, "executor_memory": "4g"}, 1024 * MIB, 8192, "5632m"),
        ({"executor_memory": "16g"}, None, 8192, "2048m"),  # so the client's idea of the limit is not the cluster's
        ({"executor_memory": "20G", "executor_memoryOverheadFactor": 0.25}, None, 1 << 16, "5120m"),
        ({"executor_memoryOverhead": 400}, 600 * MIB, 8192, None),
        ({"executor_pyspark_memory": "3g"}, None, 8192, None),
    ],
)
def test_containers_are_sized_unless_the_user_has(properties, chosen, largest, overhead):
    assert container(**properties).sized(chosen, largest).get(OVERHEAD) == overhead


@pytest.mark.parametrize(
    ("properties", "chosen", "budget", "is_warned"),
    [
        ({"executor_cores": 4, "executor_memoryOverhead": "6656m"}, None, 1536, False),
        ({"executor_cores": 4, "executor_memoryOverhead": "6656m"}, 600, 600, False),
        ({"executor_cores": 2, "executor_memoryOverhead": "512MB", "executor_pyspark_memory": "2g"}, None, 1024, False),
        ({"executor_cores": 4, "executor_memory": "9g"}, None, 512, True),
        ({"executor_memoryOverhead": "1g"}, 1024, 1024, True),
    ],
)
def test_a_task_gets_its_share_of_the_overhead(properties, chosen, budget, is_warned):
    warnings = []
    assert container(**properties).budget(chosen and chosen * MIB, warnings.append) == budget * MIB
    assert [OVERHEAD in warning for warning in warnings] == [True] * is_warned


def test_a_container_that_cannot_hold_its_tasks_is_refused():
    with pytest.raises(UsageError, match=r"2 x 512 MiB.*would be killed.*memoryOverhead to 3584m"):
        container(executor_cores=2).budget(None, pytest.fail)
    with pytest.raises(UsageError, match=r"spark.executor.cores is 'four'"):
        container(executor_cores="four")
