import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from warcmill.net.politeness.backoff import LONGEST_PAUSE, PATIENCE, pause_after, strikes_after, success_rate_after
from warcmill.records import Exchange, Failure

SECONDS = st.floats(0, 86_400)


def answer(result):
    exchange = Exchange("http://a.test/", "", 0, 0)
    setattr(exchange, "failure" if isinstance(result, Failure) else "status", result)
    return exchange


def pauses(*results):
    strikes, found = 0, []
    for result in results:
        strikes = strikes_after(strikes, answer(result))
        found.append(pause_after(1, strikes, 0.1, None))
    return found


@settings(derandomize=True, database=None, deadline=None)
@given(SECONDS, st.integers(0, 10_000), SECONDS, st.none() | st.floats(0, 1e12))
def test_a_pause_honours_the_delay_and_retry_after_and_grows_with_strikes(delay, strikes, duration, retry_after):
    pause = pause_after(delay, strikes, duration, retry_after)
    assert max(delay, min(retry_after or 0, LONGEST_PAUSE)) <= pause <= LONGEST_PAUSE
    assert pause_after(delay, strikes + 1, duration, retry_after) >= pause


@pytest.mark.parametrize("result", [200, 301, 403, 404, Failure.CANCELLED, Failure.PRIVATE_ADDRESS])
def test_what_is_not_the_hosts_trouble_earns_no_pause(result):
    assert pauses(result, result) == [1, 1]


@pytest.mark.parametrize(
    ("result", "requests"), [(429, 5), (503, 5), (Failure.TIMEOUT, 3), (Failure.DNS_NO_SUCH_HOST, 1)]
)
def test_a_few_failures_end_a_hosts_round(result, requests):
    *short, long = pauses(*[result] * requests)
    assert max(short, default=0) <= PATIENCE < long


def test_a_host_that_recovers_gets_its_pace_back_in_steps():
    assert pauses(*[500] * 8, 200, 200, 200)[-3:] == [4, 2, 1]


def test_a_slow_answer_earns_as_long_a_rest_but_does_not_end_the_round():
    assert [pause_after(1, 0, duration, None) for duration in (2, 8, 59)] == [1, 8, PATIENCE]


def test_broken_pages_on_a_working_host_slow_it_down_but_do_not_end_its_round():
    assert [strikes_after(strikes, answer(500), success_rate=0.5) for strikes in (0, 2, 4)] == [1, 2, 4]
    assert strikes_after(4, answer(500), success_rate=0.01) == strikes_after(4, answer(503), success_rate=0.9) == 5


def test_a_host_that_has_served_pages_is_asked_daily_for_a_month_before_it_is_left_for_a_week():
    strikes, rate, waits = 0, 0.3, []
    for _ in range(50):
        strikes, rate = strikes_after(strikes, answer(503), rate), success_rate_after(rate, False)
        waits.append(pause_after(1, strikes, 0.1, None))
    assert max(waits[:30]) < 86_400
    assert waits[-1] == LONGEST_PAUSE
