from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from warcmill.items.extract.values.hours import DAY_NAMES, parse_hours

LINES = Path(__file__).with_name("hours.txt").read_text(encoding="utf-8").splitlines()
CASES = [line.replace("¶", "\n").split(" => ") for line in LINES if not line.startswith("#")]


def week(label):
    rules = [rule.split() for rule in label.split("; ")]
    return {DAY_NAMES[int(day) - 1]: [] if spans == ["closed"] else spans for days, *spans in rules for day in days}


@pytest.mark.parametrize(("text", "label"), CASES)
def test_spelling(text, label):
    assert parse_hours(text) == week(label)


@pytest.mark.parametrize("text", ["", "Call 555-1234 on Monday", "Published Friday 2024-03-15", "Monday to Friday"])
def test_text_without_hours(text):
    assert parse_hours(text) == {}


@settings(derandomize=True, database=None, deadline=None)
@given(st.integers(0, 6), st.integers(0, 1439), st.integers(1, 1439))
def test_twelve_hour_clock_agrees_with_the_other(day, opens, closes):
    def twelve(minutes):
        return f"{(minutes // 60 - 1) % 12 + 1}:{minutes % 60:02} {'am' if minutes < 720 else 'pm'}"

    span = "-".join(f"{minutes // 60:02}:{minutes % 60:02}" for minutes in (opens, closes))
    assert parse_hours(f"{DAY_NAMES[day]} {twelve(opens)} to {twelve(closes)}") == {DAY_NAMES[day]: [span]}
