"""The answers to a page's requests, with no browser."""

import gevent
import pytest

from warcmill.config.settings import RenderSettings, Settings
from warcmill.fetch.render.chromium.messages import BrowserRequest
from warcmill.fetch.render.responder import Redirect, Responder, Unavailable
from warcmill.fetch.render.rules import RenderRules


def answerer_of(fetched, asked):
    def fetch(request):
        asked.append(request.url)
        gevent.sleep(0)
        return fetched

    settings = RenderSettings(skip=("tracker",))
    return Responder(settings, RenderRules(Settings(render=settings)), "127.0.0.1", fetch)


@pytest.mark.parametrize(
    "lack", [Unavailable("robots.txt:2: Disallow: /api"), Unavailable("http_503", is_temporary=True)]
)
def test_a_page_that_polls_in_vain_takes_one_of_its_hosts_turns(lack):
    responder = answerer_of(lack, asked := [])
    polls = [gevent.spawn(responder, BrowserRequest(number, "http://a.test/api", False)) for number in range(5)]
    assert [poll.get() for poll in polls] == [None] * 5
    assert asked == ["http://a.test/api"]


def test_what_is_skipped_is_not_reached_by_a_redirect():
    responder = answerer_of(Redirect("http://tracker.test/"), asked := [])
    assert responder(BrowserRequest(0, "http://a.test/count.js", True)) is None
    assert asked == ["http://a.test/count.js"]
