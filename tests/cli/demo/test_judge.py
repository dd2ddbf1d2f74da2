from warcmill.cli.demo import LoggedRequest, Politeness, politeness


def visit(start, end, target, host="a.test", address="127.0.0.1"):
    return LoggedRequest(start, end, address, host, target, 200, {})


def test_a_clean_log_in_any_order():
    log = [visit(1.5, 2, "/"), visit(0, 0.5, "/robots.txt"), visit(0.7, 0.8, "/robots.txt", "b.test")]
    assert politeness(log, delay=1, ip_delay=0.7) == politeness([], delay=1) == Politeness()


def test_the_delay_runs_from_the_end_of_the_answer():
    assert politeness([visit(0, 0.5, "/robots.txt"), visit(1.4, 2, "/")], delay=1) == Politeness(too_soon=1)


def test_two_requests_at_once_are_too_soon_even_with_no_delay():
    assert politeness([visit(0, 1, "/robots.txt"), visit(0.5, 2, "/")], delay=0) == Politeness(too_soon=1)


def test_before_robots_and_repeats():
    log = [visit(0, 0, "/"), visit(1, 1, "/robots.txt"), visit(2, 2, "/"), visit(3, 3, "/", "b.test")]
    assert politeness(log, delay=0) == Politeness(before_robots=2, repeated=1)


def on_one_address(starts):
    return [visit(start, start, "/robots.txt", f"h{n}.test") for n, start in enumerate(starts)]


def test_a_request_that_was_noticed_late_does_not_condemn_the_next():
    assert politeness(on_one_address([0, 0.09, 0.1, 0.15]), 0, ip_delay=0.05) == Politeness()


def test_a_burst_or_a_steady_haste_on_one_address_shows():
    assert politeness(on_one_address([0, 0.01, 0.02]), 0, ip_delay=0.2).address_too_soon == 2
    assert politeness(on_one_address([n * 0.04 for n in range(30)]), 0, ip_delay=0.05).address_too_soon > 0
