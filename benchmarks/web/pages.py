"""Pages with the markup of real manuals, and links and text of their own."""

import html
import random
import re
from collections.abc import Callable
from pathlib import Path

_DOCS = Path("/usr/share/doc")
_MANUALS = {
    "docs.python.test": "python3.*/html",
    "docs.postgres.test": "postgresql-doc-*/html",
    "handbook.debian.test": "debian-handbook/html",
}
_SLOT = re.compile(r'(?<=<a )[^>]*?href="[^"]*"|(?<=>)[^<>]{24,}(?=<)')
_DROPPED = re.compile(r"<(script|style)\b.*?</\1>|<(link|img|form|object)\b[^>]*>|<\?xml.*?>", re.DOTALL)


def manuals() -> dict[str, Path]:
    """The folder of each manual, by the host that serves it."""
    try:
        return {host: next(_DOCS.glob(pattern)) for host, pattern in _MANUALS.items()}
    except StopIteration:
        raise SystemExit(
            "The webs are made from three manuals. Install those that docs/internals/benchmarks.md names."
        ) from None


class PageMaker:
    def __init__(self, rng: random.Random) -> None:
        files = [
            file
            for root in manuals().values()
            for file in sorted(root.rglob("*.html"))
            if 12_000 < file.stat().st_size < 200_000 and ("handbook" not in str(file) or "en-US" in file.parts)
        ]
        pages = [_DROPPED.sub("", file.read_text()) for file in rng.sample(files, 300)]
        prose = " ".join(text for page in pages for text in re.findall(r"(?<=>)[^<>]{80,}(?=<)", page))
        self.prose = re.sub(r"[\s<>&]+", " ", html.unescape(prose))
        self._templates = [(_SLOT.split(page), _SLOT.findall(page)) for page in pages]
        self._rng = rng

    def make(self, must_link: list[str], other_link: Callable[[], str]) -> bytes:
        markup, slots = self._rng.choice(self._templates)
        parts = []
        for before, slot in zip(markup, slots, strict=False):
            if slot.endswith('"') and 'href="' in slot:
                parts += [before, f'href="{other_link()}"']
            else:
                at = int(self._rng.random() * (len(self.prose) - len(slot)))
                parts += [before, self.prose[at : at + len(slot)]]
        more = "".join(f'<a href="{link}">more</a> ' for link in must_link)
        return ("".join(parts) + markup[-1].replace("</body>", more + "</body>")).encode()
