"""The answers to a page's requests, with no browser."""

import gevent
import pytest

from warcmill.config.settings import RenderSettings
from warcmill.fetch.render.answering import Answerer, Lack, Moved
from warcmill.fetch.render.choice import Choice
from warcmill.fetch.render.chromium.messages import Ask


def answerer_of(fetched, asked):
    def fetch(ask):
        asked.append(ask.url)
        gevent.sleep(0)
        return fetched

    settings = RenderSettings(skip=("tracker",))
    return Answerer(settings, Choice(settings), "127.0.0.1", fetch)


@pytest.mark.parametrize("lack", [Lack("robots.txt:2: Disallow: /api"), Lack("http_503", may_pass=True)])
def test_a_page_that_polls_in_vain_takes_one_of_its_hosts_turns(lack):
    answerer = answerer_of(lack, asked := [])
    polls = [gevent.spawn(answerer, Ask(number, "http://a.test/api", False)) for number in range(5)]
    assert [poll.get() for poll in polls] == [None] * 5
    assert asked == ["http://a.test/api"]


def test_what_is_skipped_is_not_reached_by_a_redirect():
    answerer = answerer_of(Moved("http://tracker.test/"), asked := [])
    assert answerer(Ask(0, "http://a.test/count.js", True)) is None
    assert asked == ["http://a.test/count.js"]
