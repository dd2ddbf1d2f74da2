"""Rendering outside any crawl, as `inspect` and `teach` do it."""

from warcmill.config.settings import Settings
from warcmill.config.url_policy import key_rules, url_rules
from warcmill.errors import WarcmillError
from warcmill.fetch.parsing.link_keys import LinkKeys
from warcmill.fetch.parsing.page_parser import Response
from warcmill.fetch.render.chromium.browser import Browser
from warcmill.fetch.render.chromium.messages import BrowserRequest, Open
from warcmill.fetch.render.installation import check_rendering
from warcmill.fetch.render.responder import Fetched, Redirect, Responder, Unavailable
from warcmill.fetch.render.rules import RenderRules
from warcmill.fetch.results import location_of
from warcmill.fetch.standalone import StandaloneFetcher
from warcmill.parse import is_html
from warcmill.records import Exchange, UrlKind


class StandaloneRenderer:
    """Renders single pages. No other task owns a host, so subresources are fetched from every host directly."""

    def __init__(self, settings: Settings, fetcher: StandaloneFetcher) -> None:
        check_rendering(settings)
        self._settings = settings.render
        self._rules = url_rules(settings)
        self._keys = LinkKeys(key_rules(settings))
        self._fetcher = fetcher
        self._choice = RenderRules(settings)
        self._browser = Browser(settings)
        self._fetched: dict[object, Fetched] = {}

    def close(self) -> None:
        self._browser.close()

    def render(self, response: Response, exchange: Exchange) -> tuple[Response, str | None]:
        """The response with the rendered page as its body, and how that went."""
        if exchange.status != 200 or not is_html(response.mime):
            return response, None
        if not self._choice.wants(response.key, response.body):
            return response, "not chosen: --set render.urls=. renders a page that is no empty shell"
        responder = Responder(self._settings, self._choice, exchange.address, self._fetch_once)
        rendering = self._browser.render(Open(response.url, response.content_type, response.body), responder)
        return response._replace(body=rendering.html or response.body), responder.summary(rendering)

    def _fetch_once(self, request: BrowserRequest) -> Fetched:
        if (key := (request.url, request.headers)) not in self._fetched:
            self._fetched[key] = self._fetch(request)
        return self._fetched[key]

    def _fetch(self, request: BrowserRequest) -> Fetched:
        key = self._keys.one(request.url, request.url)
        if reason := self._rules.check(key, UrlKind.REQUISITE) if key else "unusable address":
            return Unavailable(reason)
        try:
            exchange = self._fetcher.fetch(request.url, request.headers).exchange
        except WarcmillError as error:
            return Unavailable(str(error).removeprefix(f"{request.url} ").partition(". ")[0])
        return Redirect(location) if (location := location_of(exchange)) else exchange
