"""Pages and the values that a person wants from them in, an extraction rule out.

`spots` finds where a page holds each value, `selectors` and `cuts` offer ways to get it from there, and `choosing`
keeps the locators that are likeliest to work on other pages.
"""

from warcmill.items.teach.learning import Example, learn, misread
from warcmill.items.teach.wanted import Value

__all__ = ["Example", "Value", "learn", "misread"]
