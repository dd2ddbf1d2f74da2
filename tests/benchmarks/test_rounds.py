import argparse

import pytest

from benchmarks.web.rounds import alternate, each_run, ratio, round_count


def runs(*rates, ending="finished"):
    return [{"ending": ending, "rate": rate} for rate in rates]


def test_the_sides_take_turns():
    clock = iter(range(4))
    figures = alternate({side: lambda: {"at": next(clock)} for side in "ab"}, 2)
    rows = [(row["round"], row["side"], row["at"]) for row in each_run("side", figures)]
    assert rows == [(1, "a", 0), (1, "b", 1), (2, "a", 2), (2, "b", 3)]


def test_a_ratio_is_taken_within_each_round():
    assert ratio("r", "rate", runs(10, 40, 90), runs(5, 40, 10)) == {"r": 2, "r, range": "1.00 to 9.00"}


def test_a_failed_run_gives_no_ratio_but_a_capped_one_does():
    assert ratio("r", "rate", runs(10), runs(0)) == {}
    assert ratio("r", "rate", runs(10, ending="status 1"), runs(5)) == {}
    assert ratio("r", "rate", runs(10), runs(5, ending="time cap"))["r"] == 2


@pytest.mark.parametrize("text", ["0", "-1", "1.5", ""])
def test_there_is_at_least_one_round(text):
    with pytest.raises(argparse.ArgumentTypeError):
        round_count(text)
