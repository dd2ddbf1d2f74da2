"""Parsers from bytes to values, with no I/O: pages, documents, robots.txt, sitemaps and seed lists."""

from warcmill.parse.html import parse_html
from warcmill.parse.page import Language, ParsedPage, Parser
from warcmill.parse.sniff import is_html, sniff_type

__all__ = ["Language", "ParsedPage", "Parser", "is_html", "parse_html", "sniff_type"]
