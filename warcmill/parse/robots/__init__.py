"""What a site asks of crawlers: robots.txt (RFC 9309), and each page's own directives."""

from warcmill.parse.robots.directives import page_directives
from warcmill.parse.robots.rules import MAX_ROBOTS_BYTES, Access, RobotsRules, parse_robots, policy_for_status

__all__ = ["MAX_ROBOTS_BYTES", "Access", "RobotsRules", "page_directives", "parse_robots", "policy_for_status"]
