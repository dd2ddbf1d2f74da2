"""CSS selectors as XPath that libxml2 answers in one pass over the page."""

from cssselect import HTMLTranslator
from cssselect.xpath import XPathExpr


class _RightToLeft(HTMLTranslator):
    """`a b` becomes b[ancestor::a]. For a//b, libxml2 merges what each a holds, in quadratic time."""

    def xpath_descendant_combinator(self, left: XPathExpr, right: XPathExpr) -> XPathExpr:
        return right.add_condition(f"ancestor::{left}[1]")

    def xpath_child_combinator(self, left: XPathExpr, right: XPathExpr) -> XPathExpr:
        return right.add_condition(f"parent::{left}")

    def xpath_direct_adjacent_combinator(self, left: XPathExpr, right: XPathExpr) -> XPathExpr:
        return right.add_condition(f"preceding-sibling::*[1]/self::{left}")

    def xpath_indirect_adjacent_combinator(self, left: XPathExpr, right: XPathExpr) -> XPathExpr:
        return right.add_condition(f"preceding-sibling::{left}[1]")


def to_xpath(selector: str) -> str:
    return (HTMLTranslator() if ":scope" in selector else _RightToLeft()).css_to_xpath(selector)
