"""Which items are the same thing on several sites."""

from warcmill.items.matching.linking import blocking_keys, link

__all__ = ["blocking_keys", "link"]
