"""Learns an extraction rule from pages and the values that a person wants from them.

`spots` finds where a page holds each value, `selectors` offers ways to get it from there, and `choosing`
keeps the locators that are likeliest to work on other pages.
"""

from warcmill.items.teach.examples import Value
from warcmill.items.teach.learning import Example, learn, misread

__all__ = ["Example", "Value", "learn", "misread"]
