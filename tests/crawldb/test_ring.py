import json
import os
import random
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from warcmill.crawldb.generate.ring import assign_partitions


def named(weights):
    return {f"10.0.{number >> 8}.{number & 255}": weight for number, weight in enumerate(weights)}


def fill(loads, partitions):
    places, filled = assign_partitions(loads, partitions), dict.fromkeys(range(partitions), 0)
    for address, load in loads.items():
        filled[places[address]] += load
    return sorted(filled.values())


@settings(max_examples=200, derandomize=True, database=None, deadline=None)
@given(st.lists(st.integers(0, 30) | st.integers(0, 1000), max_size=80), st.integers(1, 9))
def test_the_bound_holds_unless_greedy_packing_breaks_it_too(weights, partitions):
    greedy = [0] * partitions
    for weight in sorted(weights, reverse=True):
        greedy[greedy.index(min(greedy))] += weight
    loads = named(weights)
    assert fill(loads, partitions)[-1] <= max(1.15 * sum(weights) / partitions, *greedy)
    assert assign_partitions(dict(reversed(loads.items())), partitions) == assign_partitions(loads, partitions)


@pytest.mark.parametrize("partitions", [2, 3, 8])
def test_a_few_equal_addresses_give_the_smallest_possible_fullest(partitions):
    for count in range(10 * partitions + 1):
        assert fill(named([50] * count), partitions)[-1] == 50 * -(-count // partitions)


def test_a_giant_address_is_left_alone_in_its_partition():
    *others, giant = fill(named([3000] + [1] * 7000), 16)
    assert giant == 3000
    assert others[-1] <= 1.15 * 10_000 / 16


@pytest.mark.parametrize("partitions", [1, 2, 5, 16, 40])
def test_one_more_partition_moves_about_its_share(partitions):
    chance = random.Random(partitions)
    loads = named(chance.randint(1, 100) for _ in range(20_000))
    before, after = assign_partitions(loads, partitions), assign_partitions(loads, partitions + 1)
    moved = sum(before[address] != after[address] for address in loads) / len(loads)
    assert moved == pytest.approx(1 / (partitions + 1), rel=0.3)


@pytest.mark.parametrize("each", [10, 100])
def test_skewed_loads_move_about_that_share_too(each):
    shares = []
    for partitions in 4, 8, 16, 32:
        chance = random.Random(partitions)
        loads = named(min(3000, int(chance.paretovariate(0.8))) for _ in range(each * partitions))
        before, after = assign_partitions(loads, partitions), assign_partitions(loads, partitions + 1)
        shares.append(sum(before[address] != after[address] for address in loads) / len(loads) * (partitions + 1))
        assert fill(loads, partitions)[-1] <= max(1.15 * sum(loads.values()) / partitions, *loads.values())
    assert max(shares) < 2 and sum(shares) / len(shares) < 1.4


def test_another_process_agrees():
    loads = named(range(200))
    code = (
        f"from warcmill.crawldb.generate.ring import *; import json; print(json.dumps(assign_partitions({loads}, 7)))"
    )
    output = subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": "1"})
    assert json.loads(output) == assign_partitions(loads, 7)


@pytest.mark.parametrize(("loads", "partitions"), [({"a": 1}, 0), ({"a": -1}, 2)])
def test_nonsense_is_refused(loads, partitions):
    with pytest.raises(ValueError):
        assign_partitions(loads, partitions)
