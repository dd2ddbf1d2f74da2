from itertools import count

import pytest

from warcmill.net.politeness.pacing import TailWatch, Window


def admitted(window, backlog, seconds=0):
    """After the window has been asked for so long, with no request coming back."""
    in_flight = 0
    for step in range(round(seconds * 50) + 1):
        in_flight = next(number for number in count(in_flight) if not window.admits(step / 50, number, backlog))
    return in_flight


def test_a_hungry_parser_opens_the_window_up_to_its_limit():
    assert admitted(Window(2000), backlog=0, seconds=0.02) < 100
    assert admitted(Window(2000), backlog=0, seconds=10) == 2000


def test_a_parser_that_is_behind_narrows_the_window_but_never_shuts_it():
    window = Window(2000)
    admitted(window, backlog=0, seconds=10)
    wide = admitted(window, backlog=200)
    for _ in range(400):
        window.page_done(backlog=200)
    assert 0 < admitted(window, backlog=200) < wide
    for _ in range(100_000):
        window.page_done(backlog=200)
    assert admitted(window, backlog=200) == 0 < admitted(window, backlog=20)


def test_a_tail_drags_when_a_whole_window_is_far_below_the_best():
    watch = TailWatch(0, window=10, least_share=0.1)
    looks = (10, 1000), (20, 1101), (25, 1101), (30, 1200)
    assert [watch.is_dragging(now, done) for now, done in looks] == [False, False, False, True]


def test_a_crawl_that_is_slow_throughout_does_not_drag():
    watch = TailWatch(0, window=10, least_share=0.1)
    assert not any(watch.is_dragging(10 * step, step) for step in range(50))


def test_a_share_of_zero_switches_the_watch_off():
    watch = TailWatch(0, window=10, least_share=0)
    assert not any(watch.is_dragging(now, 1000) for now in (10, 20, 30))


@pytest.mark.parametrize(("wide_addresses", "share", "ends"), [(800, 0.05, True), (0, 0.05, False), (800, 0, False)])
def test_a_wide_list_ends_soon_after_few_of_its_addresses_are_left(wide_addresses, share, ends):
    watch = TailWatch(0, 60, share, wide_addresses)
    looks = (10, 800), (20, 101), (20.5, 100), (23, 40)
    assert [watch.has_few_left(now, active) for now, active in looks] == [False, False, False, ends]
