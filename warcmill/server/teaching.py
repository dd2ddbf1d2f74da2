"""Teaching by clicking on an archived page: its fields here, and the links to follow in `link_rules`."""

from typing import Any

from lxml import etree
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from warcmill.archive.lookup.query import absolute_url
from warcmill.crawldb.crawl import Crawl
from warcmill.errors import UsageError
from warcmill.items import saved_rules
from warcmill.items.rules import Rule
from warcmill.items.rules.applying import located_items
from warcmill.items.rules.dom import Dom
from warcmill.items.teach import Example, Value, learn
from warcmill.items.teach.learning import MAX_EXAMPLES
from warcmill.reports.items.teaching import KNOWN_FIELDS, ArchivedPages, Html, field_named, trial
from warcmill.server import captures, link_rules, replay
from warcmill.server.context import Document, ServedCrawl, json_object, required, served
from warcmill.server.replay_paths import into_archive
from warcmill.server.responses import render

_NUMBER = "data-warcmill"  # teach.js reads it
_FORM = 'Give the values as in {"values": [{"field": "price", "text": "19.99"}]}.'


def teach(request: Request) -> Response:
    """Serve the teaching page. With a `lesson`, the user's clicks as JSON, it previews the rule. Nothing is saved."""
    crawl = served(request).crawl()
    page = _archived(ArchivedPages(crawl), required(request, "url"))
    context: dict[str, Any] = {"url": page.url, "is_limited": link_rules.is_limited(crawl, page.url)}
    try:
        lesson = _lesson(request.query_params.get("lesson", "{}"))
        if lesson.get("values") or lesson.get("earlier"):
            context |= served(request).previews.run(_preview, crawl, page, lesson)
        elif lesson.get("links"):
            context |= link_rules.preview(crawl, page, _pointed_links(page, lesson))
    except UsageError as error:
        context["problem"] = str(error)
    return render(request, "teach.html", context | {"known_fields": KNOWN_FIELDS})


def numbered_page(request: Request) -> Response:
    """Serve a page as in replay, with each element's number on it."""
    site = served(request)
    page = _archived(ArchivedPages(site.crawl()), required(request, "url"))
    dom, entry = Dom(page.html, page.url), captures.nearest(site, page.url, None)
    for number, element in enumerate(dom.root.iter()):
        element.set(_NUMBER, str(number))
    markup = "<!doctype html>" + etree.tostring(dom.root, method="html", encoding="unicode")
    rewriter = into_archive(page.url, entry.timestamp if entry else "9999", "utf-8")
    return HTMLResponse(rewriter.page(markup), headers=replay.confinement(request, readable=True))


def save(site: ServedCrawl, lesson: Document) -> Document:
    """Save the extraction rule, or the links to follow, that a lesson teaches."""
    crawl = site.crawl()
    page = _archived(ArchivedPages(crawl), str(lesson.get("url", "")))
    if "links" in lesson:
        return link_rules.save(site, page, _pointed_links(page, lesson))
    rule = _learnt(crawl, page, lesson)
    return {"rule": rule.name, "saved": site.store.url(saved_rules.keep(site.store, rule))}


def _preview(crawl: Crawl, page: Html, lesson: Document) -> Document:
    try:
        rule = _learnt(crawl, page, lesson)
    except UsageError as error:
        return {"problem": str(error)}
    archive = ArchivedPages(crawl)
    pages = [page, *filter(None, (archive.get(one["url"]) for one in lesson.get("earlier", ())))]
    return {"trial": trial([rule], pages, archive), "marked": _elements_read(rule, page)}


def _archived(archive: ArchivedPages, url: str) -> Html:
    if page := archive.get(absolute_url(url)):
        return page
    raise HTTPException(404, f"This crawl has no HTML page at {url[:300]}. Choose one from its URLs.")


def _lesson(text: str) -> Document:
    if (lesson := json_object(text)) is None:
        raise UsageError("The lesson is not a JSON object. Click on the page to make one.")
    return lesson


def _learnt(crawl: Crawl, page: Html, lesson: Document) -> Rule:
    """The lesson's `earlier` are other pages, each with its `url` and `values`."""
    archive, earlier, listing = ArchivedPages(crawl), lesson.get("earlier", []), lesson.get("listing")
    if not isinstance(listing, bool | None) or not isinstance(earlier, list) or len(earlier) > MAX_EXAMPLES:
        raise UsageError(_FORM)
    examples = []
    for one in earlier:
        if not (isinstance(one, dict) and (other := archive.get(absolute_url(str(one.get("url")))))):
            raise UsageError("A page of the lesson is no longer in the crawl. Start again.")
        examples.append(_example(other, one.get("values")))
    if lesson.get("values") or not examples:
        examples.append(_example(page, lesson.get("values")))
    return learn(examples, saved_rules.saved(crawl.store), listing=listing)


def _example(page: Html, values: Any) -> Example:
    if not isinstance(values, list) or not all(map(_is_value, values)):
        raise UsageError(_FORM)
    return Example(
        *page, [Value(field_named(one["field"]), one.get("text", ""), element=one.get("element")) for one in values]
    )


def _is_value(value: Any) -> bool:
    kinds = {"field": str, "text": str, "element": int}
    return isinstance(value, dict) and "field" in value and all(type(value[key]) is kinds.get(key) for key in value)


def _pointed_links(page: Html, lesson: Document) -> list[str]:
    links, given = link_rules.links_of(page), lesson["links"]
    if not isinstance(given, list) or not all(type(number) is int and number in links for number in given):
        raise UsageError("Only links that stay on this page's host can be chosen. The crawl's scope decides on others.")
    return [links[number] for number in given]


def _elements_read(rule: Rule, page: Html) -> list[int]:
    """Where the page shows each value that the rule finds."""
    dom = Dom(page.html, page.url)
    numbers = {element: number for number, element in enumerate(dom.root.iter())}
    found = []
    for record, item in located_items(rule, dom):
        for field in (field for field in rule.fields if item[field.name] is not None):
            paths = (locator for locator in field.locators if locator.kind in ("css", "xpath"))
            matches = (match for locator in paths for match in locator.matches(record)[:1] if etree.iselement(match))
            found += [numbers[match] for match in matches if match.tag not in ("meta", "script", "body")][:1]
    return found


ROUTES = [Route("/teach", teach), Route("/teach/page", numbered_page)]
