"""Pages as the command line names them: by URL, or as saved files."""

import os
import re
from typing import TYPE_CHECKING

from warcmill.errors import UsageError

if TYPE_CHECKING:
    from warcmill.parse.seeds.seed import Seed

NO_URL = "http://saved-page.invalid/"
# A missing page.html is a typo, not a host to look up.
_looks_like_a_path = re.compile(
    r"[./~].*|[^/]*\.(html?|xhtml|xml|txt|gz|pdf|rtf|docx|xlsx|pptx|od[tsp])|[^/.:]+/.*", re.IGNORECASE
).fullmatch


def is_file(source: str) -> bool:
    """Tell whether an argument names a file, even a missing one, rather than a URL."""
    return os.path.exists(source) or bool(_looks_like_a_path(source) and not source.startswith("localhost/"))


def url_of(text: str) -> str:
    """Read an argument as a URL, by the rules for a seed."""
    return seed_of(text).url


def seed_of(text: str) -> "Seed":
    """Read an argument as a seed, which may be a bare name."""
    from warcmill.parse.seeds.seed import BadSeed, parse_seed

    seed = parse_seed(text)
    if isinstance(seed, BadSeed):
        raise UsageError(f"{text!r} is not a URL: {seed.reason}. Give one such as https://example.com/, or a file.")
    return seed
