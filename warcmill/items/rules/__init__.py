"""Extraction rules, which say where a site's pages hold their data. docs/guides/teach.md describes the file."""

from warcmill.items.rules.applying import Applied, apply_rules, combined
from warcmill.items.rules.locators import Locator
from warcmill.items.rules.model import Field, Rule
from warcmill.items.rules.reading import parse_rules
from warcmill.items.rules.writing import with_rule, write_rules

__all__ = ["Applied", "Field", "Locator", "Rule", "apply_rules", "combined", "parse_rules", "with_rule", "write_rules"]
