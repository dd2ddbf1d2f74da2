"""How evenly the ring fills partitions, and how many IP addresses move when it gets one more.

    python -m benchmarks.ring

"Fullest" is over the mean load, or over the heaviest address if that is more. "Moved" is over the ideal share of
1 / (n + 1). Each row has the mean and the worst of 4, 8, 16 and 32 partitions with five seeds each.
"""

import random
import statistics
import time
from collections import Counter
from collections.abc import Callable

from warcmill.crawldb.generate.ring import assign_partitions

Weight = Callable[[random.Random], int]

WEIGHTS: dict[str, Weight] = {
    "equal": lambda chance: 300,
    "1 to 300": lambda chance: chance.randint(1, 300),
    # Most addresses have a page or two, and a few fill their budget of a round.
    "Pareto": lambda chance: min(3000, int(chance.paretovariate(0.8))),
}


def made_up(weight: Weight, addresses: int, seed: int) -> dict[str, int]:
    chance = random.Random(seed)
    return {f"{seed}.{number}": weight(chance) for number in range(addresses)}


def trial(loads: dict[str, int], partitions: int) -> tuple[float, float]:
    before, after = assign_partitions(loads, partitions), assign_partitions(loads, partitions + 1)
    filled: Counter[int] = Counter()
    for address, place in before.items():
        filled[place] += loads[address]
    fullest = max(filled.values()) / max(filled.total() / partitions, *loads.values())
    return fullest, sum(before[address] != after[address] for address in loads) / len(loads) * (partitions + 1)


def main() -> None:
    for name, weight in WEIGHTS.items():
        for each in 3, 10, 100:
            trials = [trial(made_up(weight, each * n, seed), n) for n in (4, 8, 16, 32) for seed in range(5)]
            fullest, moved = zip(*trials, strict=True)
            print(
                f"{name:9} {each:4} addresses a partition: fullest {statistics.mean(fullest):.2f}, worst "
                f"{max(fullest):.2f}; moved {statistics.mean(moved):.2f}, worst {max(moved):.2f}"
            )
    for addresses, partitions in (3_000, 1000), (1_000_000, 1000):
        loads, started = made_up(WEIGHTS["Pareto"], addresses, 0), time.process_time()
        assign_partitions(loads, partitions)
        print(f"{addresses:,} addresses on {partitions:,} partitions: {time.process_time() - started:.1f} s")


if __name__ == "__main__":
    main()
