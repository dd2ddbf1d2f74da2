"""Extraction rules, which say where a site's pages hold their data. docs/teach.md describes the file."""

from warcmill.extract.rules.applying import Applied, apply_rules
from warcmill.extract.rules.combining import combined
from warcmill.extract.rules.locators import Locator
from warcmill.extract.rules.model import Field, Rule
from warcmill.extract.rules.reading import parse_rules
from warcmill.extract.rules.writing import with_rule, write_rules

__all__ = ["Applied", "Field", "Locator", "Rule", "apply_rules", "combined", "parse_rules", "with_rule", "write_rules"]
