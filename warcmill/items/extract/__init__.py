"""A page's HTML in, items out. `warcmill.items` does this for a whole crawl, and compares the results.

`automatic` finds products, articles and businesses with no set-up. It builds on `page`, `markup` and `values`.
`rules` applies extraction rules, which `teaching` learns from examples and `proposal` from pages alone.
`matching` links the items that are one thing on several sites.
"""

from warcmill.items.extract.automatic import items_of

__all__ = ["items_of"]
