"""warcmill: a batch web crawler on Spark that writes Common Crawl's formats.

The names here are the public API. Each is imported when it is first used, so that `import warcmill` costs nothing.
"""

import importlib
import logging
from typing import TYPE_CHECKING

__version__ = "0.1.0"
__all__ = ["Crawl", "ParsedPage", "Record", "UsageError", "WarcmillError", "crawl"]

# With no handler at all, Python would print our warnings unasked.
logging.getLogger(__name__).addHandler(logging.NullHandler())

if TYPE_CHECKING:
    from warcmill.api import Crawl, crawl
    from warcmill.archive.record import Record
    from warcmill.errors import UsageError, WarcmillError
    from warcmill.parse.page import ParsedPage
else:
    _HOMES = {
        "Crawl": "api",
        "crawl": "api",
        "ParsedPage": "parse.page",
        "Record": "archive.record",
        "UsageError": "errors",
        "WarcmillError": "errors",
    }

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'warcmill' has no attribute {name!r}")
        return getattr(importlib.import_module(f"warcmill.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
