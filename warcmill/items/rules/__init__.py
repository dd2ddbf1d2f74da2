"""Extraction rules, which say where a site's pages hold their data. docs/guides/teach.md describes the file."""

from warcmill.items.rules.applying import Applied, apply_rules, combined
from warcmill.items.rules.model import Field, Locator, Rule
from warcmill.items.rules.toml_file import parse_rules, with_rule, write_rules

__all__ = ["Applied", "Field", "Locator", "Rule", "apply_rules", "combined", "parse_rules", "with_rule", "write_rules"]
