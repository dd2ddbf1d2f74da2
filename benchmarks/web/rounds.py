"""Runs that take turns, so that a drift in the machine's speed falls on all sides alike."""

import argparse
from collections.abc import Callable, Mapping, Sequence
from statistics import median

from benchmarks.report import Row, say


def round_count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("must be a whole number, 1 or more")
    return int(text)


def alternate(sides: Mapping[str, Callable[[], Row]], rounds: int) -> dict[str, list[Row]]:
    """Each side's figures, round by round."""
    runs: dict[str, list[Row]] = {name: [] for name in sides}
    for number in range(1, rounds + 1):
        for name, run in sides.items():
            say(f"Round {number} of {rounds}: {name}")
            runs[name].append(run())
    return runs


def ratio(name: str, column: str, above: Sequence[Row], below: Sequence[Row]) -> Row:
    """The median and the range of the rounds' ratios. A round in which a side failed has none."""
    pairs = [pair for pair in zip(above, below, strict=True) if all(_counts(run, column) for run in pair)]
    ratios = [one[column] / other[column] for one, other in pairs]
    if not ratios:
        return {}
    return {name: median(ratios), f"{name}, range": f"{min(ratios):.2f} to {max(ratios):.2f}"}


def medians(runs: Sequence[Row]) -> Row:
    return {column: median(run[column] for run in runs) for column in ("pages/s", "pages/CPU s", "peak MB")}


def each_run(label: str, runs: Mapping[str, Sequence[Row]]) -> list[Row]:
    """A row for each run, in the order in which they ran."""
    return [
        {"round": number, label: name} | run
        for number, turn in enumerate(zip(*runs.values(), strict=True), 1)
        for name, run in zip(runs, turn, strict=True)
    ]


def _counts(run: Row, column: str) -> bool:
    return bool(run[column]) and run["ending"] in ("finished", "time cap")
