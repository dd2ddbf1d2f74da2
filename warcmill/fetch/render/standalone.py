"""Rendering outside any crawl. With no other task to think of, every host is asked at once, each at its own pace."""

from warcmill.config.settings import Settings
from warcmill.errors import WarcmillError
from warcmill.fetch.parsing.link_keys import LinkKeys
from warcmill.fetch.parsing.page_parser import Response
from warcmill.fetch.render.answering import Answerer, Fetched, Lack, Moved
from warcmill.fetch.render.choice import Choice
from warcmill.fetch.render.chromium.browser import Browser
from warcmill.fetch.render.chromium.messages import Ask, Open
from warcmill.fetch.render.installation import check_rendering
from warcmill.fetch.results import location_of
from warcmill.fetch.standalone import Guest
from warcmill.parse import is_html
from warcmill.records import Exchange
from warcmill.urls import UrlRules


class GuestBrowser:
    def __init__(self, settings: Settings, rules: UrlRules, guest: Guest) -> None:
        check_rendering(settings.render)
        self._settings = settings.render
        self._rules = rules
        self._keys = LinkKeys(settings.rules.drop_parameters)
        self._guest = guest
        self._choice = Choice(settings.render)
        self._browser = Browser(settings)
        self._fetched: dict[object, Fetched] = {}

    def close(self) -> None:
        self._browser.close()

    def show(self, response: Response, exchange: Exchange) -> tuple[Response, str | None]:
        """The response with the rendered page as its body, and how that went."""
        if exchange.status != 200 or not is_html(response.mime):
            return response, None
        if not self._choice.takes(response.key, response.body):
            return response, "not chosen: --set render.urls=. renders a page that is no empty shell"
        answerer = Answerer(self._settings, self._choice, exchange.address, self._fetch_once)
        rendering = self._browser.render(Open(response.url, response.content_type, response.body), answerer)
        return response._replace(body=rendering.html or response.body), answerer.in_words(rendering)

    def _fetch_once(self, ask: Ask) -> Fetched:
        if (key := (ask.url, ask.headers)) not in self._fetched:
            self._fetched[key] = self._fetch(ask)
        return self._fetched[key]

    def _fetch(self, ask: Ask) -> Fetched:
        key = self._keys.one(ask.url, ask.url)
        if reason := self._rules.check(key) if key else "unusable address":
            return Lack(reason)
        try:
            exchange, _ = self._guest.get_page(ask.url, ask.headers)
        except WarcmillError as error:
            return Lack(str(error).removeprefix(f"{ask.url} ").partition(". ")[0])
        return Moved(location) if (location := location_of(exchange)) else exchange
