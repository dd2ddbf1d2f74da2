"""A small web on loopback, for `warcmill demo` and for the tests. Standard library only."""

from warcmill.cli.demo.judge import Politeness, politeness
from warcmill.cli.demo.replies import Reply, Request, Site, html, links, redirect, static_site, text
from warcmill.cli.demo.server import LoggedRequest, LoopbackWeb
from warcmill.cli.demo.sites import DEMO_SEED_HOSTS, demo_pages, demo_sites

__all__ = [
    "DEMO_SEED_HOSTS",
    "LoggedRequest",
    "LoopbackWeb",
    "Politeness",
    "Reply",
    "Request",
    "Site",
    "demo_pages",
    "demo_sites",
    "html",
    "links",
    "politeness",
    "redirect",
    "static_site",
    "text",
]
