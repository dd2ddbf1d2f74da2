from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from warcmill.net.politeness.backoff import parse_retry_after

NOW = datetime(2026, 3, 1, 12, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("value", "server_date", "seconds"),
    [
        ("120", None, 120),
        (" 0\t", None, 0),
        ("1.5", None, 1.5),
        ("9" * 5000, None, 2**31),
        ("Sun, 01 Mar 2026 12:01:00 GMT", None, 60),
        ("Sunday, 01-Mar-26 12:01:00 GMT", None, 60),
        ("Sun Mar  1 12:01:00 2026", None, 60),
        ("Sun, 01 Mar 2026 13:01:00 +0100", None, 60),
        ("Sun, 01 Mar 2026 11:00:00 GMT", None, 0),
        ("Sun, 01 Mar 2026 11:00:00 GMT", "Sun, 01 Mar 2026 10:59:30 GMT", 30),
        ("Sun, 01 Mar 2026 12:01:00 GMT", "yesterday", 60),
    ],
    ids=lambda value: str(value)[:32],
)
def test_both_forms(value, server_date, seconds):
    assert parse_retry_after(value, NOW, server_date) == seconds


@pytest.mark.parametrize("value", [None, "", "soon", "-5", "inf", "nan", "1e9", "٣", "Sun, 31 Feb 2026 12:00:00 GMT"])
def test_junk_means_nothing(value):
    assert parse_retry_after(value, NOW, None) is None


words = ["Sun,", "01", "Mar", "2026", "0001", "9999", "9" * 30, "12:00:00", "1.2.3", ":", ",", "-", "GMT", "+9999"]
headers = st.text() | st.lists(st.sampled_from(words), max_size=7).map(" ".join)


@settings(max_examples=500, derandomize=True, database=None, deadline=None)
@given(headers, headers)
def test_any_header_gives_a_finite_wait_or_none(value, server_date):
    seconds = parse_retry_after(value, NOW, server_date)
    assert seconds is None or 0 <= seconds <= 2**31
