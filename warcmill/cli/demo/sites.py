"""The web that `warcmill demo` crawls: eight invented sites, the same on every run."""

import gzip
import json
import random
import re
import tomllib
import unicodedata
import zlib
from collections.abc import Mapping
from functools import cache
from html import escape
from importlib.resources import files
from typing import Any, NamedTuple

from warcmill.cli.demo.replies import PORT, Reply, Request, Site, html, redirect, static_site, text

Texts = Mapping[str, Any]

_TEXTS: dict[str, Texts] = tomllib.loads(files(__package__).joinpath("texts.toml").read_text("utf-8"))

# The weather site is a subdomain, which a crawl has to find by a link.
DEMO_SEED_HOSTS: tuple[str, ...] = tuple(texts["host"] for name, texts in _TEXTS.items() if name != "weather")
OUT_OF_SCOPE_URL = f"http://elsewhere.test:{PORT}/"
FORBIDDEN_TARGET = "/private/drafts"
REDIRECTED_TARGET = "/home"
MISSING_TARGET = "/lost-page"

_POSTS_PER_PAGE = 8
_STYLE = "body{font:18px/1.6 Georgia,serif;max-width:40em;margin:2em auto;padding:0 1em}footer{font-size:80%}"


class _Article(NamedTuple):
    target: str
    title: str
    thing: str


def demo_sites() -> dict[str, Site]:
    """Return the demo's sites by host."""
    return {texts["host"]: _site(_pages(name)) for name, texts in _TEXTS.items()}


def demo_pages() -> set[tuple[str, str]]:
    """Return the host and target of each page that a correct crawl gets with status 200, robots.txt aside."""
    return {(texts["host"], target) for name, texts in _TEXTS.items() for target in _pages(name)}


def _site(pages: Mapping[str, str]) -> Site:
    other_targets = static_site(
        {
            "/robots.txt": text("User-agent: *\nDisallow: /private/\n"),
            FORBIDDEN_TARGET: html("<title>Drafts</title><p>A polite crawler never sees this page."),
            REDIRECTED_TARGET: redirect("/"),
        }
    )
    return lambda request: _serve(pages[request.target], request) if request.target in pages else other_targets(request)


def _serve(page: str, request: Request) -> Reply:
    etag = f'W/"{zlib.crc32(page.encode()):08x}"'
    headers = [("ETag", etag), ("Vary", "Accept-Encoding")]
    if request.headers.get("if-none-match") == etag:
        return Reply(304, headers)
    reply = html(page, headers=headers).on_port(request.port)
    if "gzip" in request.headers.get("accept-encoding", ""):
        return Reply(200, [*reply.headers, ("Content-Encoding", "gzip")], gzip.compress(reply.body, mtime=0))
    return reply


@cache
def _pages(name: str) -> dict[str, str]:
    texts = _TEXTS[name]
    articles = _articles(texts)
    pages = _index_pages(name, articles, _POSTS_PER_PAGE if name == "blog" else len(articles))
    for article in articles:
        draw = random.Random(texts["host"] + article.target)
        body = _paragraphs(texts, article.thing, draw)
        if name == "shop":
            body += _offer(article, draw)
        related = _list([other for other in articles if other.thing == article.thing and other != article])
        pages[article.target] = _page(texts, article.title, f"<article>{body}</article><aside>{related}</aside>")
    return pages


def _articles(texts: Texts) -> list[_Article]:
    titles = [(title.format(thing=thing), thing) for title in texts["titles"] for thing in texts["things"]]
    return [
        _Article(f"/{texts['folder']}/{_slug(title) or number}", title, thing)
        for number, (title, thing) in enumerate(titles, 1)
    ]


def _slug(title: str) -> str:
    plain = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode()
    return "-".join(re.findall(r"[a-z]+", plain.lower().replace("'", "")))


def _index_pages(name: str, articles: list[_Article], per_page: int) -> dict[str, str]:
    texts, pages = _TEXTS[name], {}
    for number, first in enumerate(range(0, len(articles), per_page), 1):
        body = f"<p>{escape(texts['tagline'])}</p>{_list(articles[first : first + per_page])}"
        if first + per_page < len(articles):
            body += f'<p><a rel="next" href="/page/{number + 1}">Older posts</a></p>'
        if number == 1:
            pages["/"] = _page(texts, texts["name"], body, _front_page_footer(name))
        else:
            pages[f"/page/{number}"] = _page(texts, f"Older posts, page {number}", body)
    return pages


def _front_page_footer(name: str) -> str:
    anchors = {f"http://{texts['host']}:{PORT}/": texts["name"] for other, texts in _TEXTS.items() if other != name}
    if name == "news":
        anchors |= {
            FORBIDDEN_TARGET: "Drafts",
            REDIRECTED_TARGET: "Our old front page",
            MISSING_TARGET: "Lost and found",
            OUT_OF_SCOPE_URL: "The world beyond",
        }
    return " · ".join(f'<a href="{href}">{escape(label)}</a>' for href, label in anchors.items())


def _list(articles: list[_Article]) -> str:
    return "<ul>" + "".join(f'<li><a href="{each.target}">{escape(each.title)}</a></li>' for each in articles) + "</ul>"


def _paragraphs(texts: Texts, thing: str, draw: random.Random) -> str:
    def fill(slot: re.Match[str]) -> str:
        if slot[1] == "number":
            return str(draw.randint(5, 40))
        return thing if slot[1] == "thing" else draw.choice(texts[slot[1]])

    sentences = [escape(re.sub(r"\{(\w+)\}", fill, each)) for each in draw.sample(texts["sentences"], 6)]
    return "".join(f"<p>{' '.join(sentences[first : first + 3])}</p>" for first in (0, 3))


def _offer(article: _Article, draw: random.Random) -> str:
    price = f"{draw.randint(6, 59)}.{draw.choice(['00', '50', '95'])}"
    product = {
        "@context": "https://schema.org",
        "@type": "Product",
        "name": article.title,
        "sku": f"FS-{zlib.crc32(article.target.encode()) % 100_000:05}",
        "offers": {
            "@type": "Offer",
            "price": price,
            "priceCurrency": "EUR",
            "availability": "https://schema.org/InStock",
        },
    }
    return f'<p class="price">€{price}</p><script type="application/ld+json">{json.dumps(product)}</script>'


def _page(texts: Texts, title: str, body: str, footer: str = "") -> str:
    return (
        f'<!doctype html>\n<html lang="{texts["language"]}">\n'
        f'<head><meta charset="utf-8"><title>{escape(title)}</title>\n'
        f'<meta name="description" content="{escape(texts["tagline"])}"><style>{_STYLE}</style></head>\n'
        f'<body><nav><a href="/">{escape(texts["name"])}</a></nav>\n'
        f"<main><h1>{escape(title)}</h1>\n{body}</main>\n<footer>{footer}</footer></body></html>\n"
    )
