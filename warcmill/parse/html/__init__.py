"""Parses HTML into what the crawl keeps of it, from one tree."""

from warcmill.parse.charset import decode
from warcmill.parse.html import jumps
from warcmill.parse.html.metadata import MAX_ANCHORS, MAX_TEXT, URL_ATTRIBUTES, Head, Links
from warcmill.parse.html.text import PageText
from warcmill.parse.html.tree import parse_tree, root_of
from warcmill.parse.language import identify_languages
from warcmill.parse.page import ParsedPage

_READ = (*Head.TAGS, *URL_ATTRIBUTES, "style")


def parse_html(body: bytes, content_type: str | None) -> ParsedPage:
    """Parses HTML into its text, links and metadata. It accepts any bytes."""
    markup, charset, codec = decode(body, content_type)
    root = root_of(parse_tree(markup))
    page = ParsedPage(charset=charset, codec=codec)
    head, links = Head(page), Links()
    for element in root.iter_elements(_READ, include_self=True):
        if (tag := element.tag) in URL_ATTRIBUTES:
            links.add_element(element, tag)
        elif tag == "style":
            links.add_style(element)
        else:
            getattr(head, tag)(element)
    links.add_rare_attributes(root)
    anchors, text = root.select("a[href]")[:MAX_ANCHORS], PageText(root)
    links.add_anchors(root, anchors, text.of_anchors(anchors, MAX_TEXT))
    page.links, page.next_page = links.followed + head.translations, page.next_page or links.next
    page.text, prose = text.whole(page.title)
    if len(page.text) <= jumps.MAX_TEXT and (targets := jumps.script_jumps(markup)):
        # A script that chooses among several, or that stands beside links, may never run.
        if len(targets) == 1 and len(page.links) <= 1 and not page.refresh:
            page.refresh = targets[0]
        else:
            page.links += [(target, "", False) for target in targets]
    page.languages = identify_languages(prose if prose.strip() else page.text.encode())
    members = {"Head": head.metadata(), "Links": links.described}
    page.html_metadata = {name: member for name, member in members.items() if member}
    return page
