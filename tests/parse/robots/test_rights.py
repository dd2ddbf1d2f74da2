import pytest

from warcmill.parse.robots import page_directives, parse_robots
from warcmill.parse.robots.directives import parse_usage
from warcmill.parse.robots.rights import TrainingBans, parse_tdmrep, reservation_for


@pytest.mark.parametrize(
    ("fields", "usage"),
    [
        (["train-ai=n,search=y"], "train-ai=n, search=y"),
        (['other="a, b", train-ai=n;why=x'], "train-ai=n"),
        (["train-ai=n, train-ai=y"], "train-ai=y"),
        (["train-ai=n", "train-ai=y"], "train-ai=n"),
        (["Train-AI=n"], None),
        (["train-ai=no"], None),
        (["train-ai=n search=y"], None),
        (["train-ai=n,"], None),
    ],
)
def test_content_usage(fields, usage):
    assert parse_usage(*fields) == usage


def test_in_robots_txt_the_longest_path_wins():
    rules = parse_robots(b"User-agent: *\nContent-Usage: train-ai=n\nContent-Usage: /open/ train-ai=y\n", "bot")
    assert (rules.content_usage("/a"), rules.content_usage("/open/a")) == ("train-ai=n", "train-ai=y")


def test_in_tdmrep_the_first_match_wins():
    rules = parse_tdmrep(
        b'\xef\xbb\xbf[{"location": "/free/*.html", "tdm-reservation": 0}, 7, {"location": "/", "tdm-reservation": 1}]'
    )
    assert [reservation_for(rules, path) for path in ("/free/a.html", "/free/a.pdf")] == [False, True]
    assert parse_tdmrep(b"<html>") == parse_tdmrep(b"[" * 100_000) == parse_tdmrep(b'[{"location": 1}]') == []


def test_a_pages_own_reservation_overrides_the_file_but_any_n_wins():
    headers = [("TDM-Reservation", "0"), ("Content-Usage", "train-ai=y")]
    own = page_directives("bot", headers, [])
    assert own.with_site(None, "train-ai=n", True).labels() == ["tdm-reservation=0", "content-usage: train-ai=n"]
    assert page_directives("bot", headers, [("tdm-reservation", "1")]).tdm_reservation is True
    assert page_directives("bot", [("TDM-Reservation", "1")], [("tdm-reservation", "0")]).tdm_reservation is True


def test_only_a_crawler_for_training_that_is_named_makes_a_ban():
    bans = TrainingBans(b"User-agent: gptbot\nUser-agent: x\nDisallow: /news\n\nUser-agent: *\nDisallow: /cart\n")
    assert [bans.covers(path) for path in ("/news/1", "/cart", "/")] == [True, False, False]
    assert not TrainingBans(b"User-agent: OAI-SearchBot\nDisallow: /\n").covers("/")
