"""What a site asks of crawlers: robots.txt (RFC 9309), and each page's own directives."""

from warcmill.parse.robots.directives import Directives, page_directives
from warcmill.parse.robots.parsing import MAX_ROBOTS_BYTES, parse_robots
from warcmill.parse.robots.rules import Access, RobotsRules, Rule, policy_for_status

__all__ = [
    "MAX_ROBOTS_BYTES",
    "Access",
    "Directives",
    "RobotsRules",
    "Rule",
    "page_directives",
    "parse_robots",
    "policy_for_status",
]
