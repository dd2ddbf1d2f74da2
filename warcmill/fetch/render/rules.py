"""Which pages are worth a browser: those that a rule names, and those that look like an empty shell."""

import re

from warcmill.config.settings import Settings
from warcmill.urls import host_of
from warcmill.urls.regexes import Pattern, PatternList

# Bytes of visible text. A page with an empty mount point may still have a static menu and footer around it.
_LITTLE_TEXT, _LITTLE_TEXT_AROUND_A_MOUNT = 200, 2000
# This runs in the fetch task, so its time must not grow with the page.
_MAX_TAGS = 3000

_TAG = re.compile(rb"<!--|<([/!?]?[a-z][^\s/>]*+)([^>]*+)>?", re.IGNORECASE)
_ENDS = {
    name: re.compile(b"</" + name + rb"[^>]*+>?", re.IGNORECASE)
    for name in (b"script", b"style", b"noscript", b"template", b"title", b"svg")
} | {b"": re.compile(b"-->")}
_DATA_SCRIPT = re.compile(rb"""type\s*+=\s*+["']?+(?!module|(?:text|application)/(?:x-)?(?:java|ecma)script)\w""", re.I)
_MOUNT = re.compile(rb"""\sid=["']?(?:root|app|__next|__nuxt|___gatsby|svelte|q-app)(?:["'\s]|$)|^app-root""", re.I)
_CLOSES_AT_ONCE = re.compile(rb"\s*+</")


def looks_like_a_shell(body: bytes) -> bool:
    """Whether a page runs a script and shows next to no text."""
    position = text = 0
    has_script = has_mount = False
    for _ in range(_MAX_TAGS):
        tag = _TAG.search(body, position)
        text += len(body[position : tag.start() if tag else None].strip())
        if tag is None or text > _LITTLE_TEXT_AROUND_A_MOUNT:
            return has_script and text <= (_LITTLE_TEXT_AROUND_A_MOUNT if has_mount else _LITTLE_TEXT)
        name, position = (tag[1] or b"").lower(), tag.end()
        if name in _ENDS and not tag[0].endswith(b"/>"):
            has_script = has_script or (name == b"script" and not _DATA_SCRIPT.search(tag[2]))
            position = end.end() if (end := _ENDS[name].search(body, position)) else len(body)
        elif _MOUNT.search(tag[0][1:-1]) and _CLOSES_AT_ONCE.match(body, position):
            has_mount = True
    return False


class RenderRules:
    """The settings' patterns for the pages to render and the requests to skip."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._naming = _patterns(settings.render.urls, "render.urls")
        self.skipping = _patterns(settings.render.skip, "render.skip")

    def names(self, url: str) -> bool:
        """Whether the page is to be rendered whatever it looks like."""
        of_site = self._settings.site(host_of(url)).render
        return self._naming(url) is not None if of_site is None else of_site

    def wants(self, url: str, body: bytes) -> bool:
        may_be_shell = self._settings.render.shells and self._settings.site(host_of(url)).render is None
        return self.names(url) or (may_be_shell and looks_like_a_shell(body))


def _patterns(sources: tuple[str, ...], key: str) -> PatternList:
    """Gives the first pattern that is found in a URL, or None."""
    return PatternList([Pattern(source, key, accepts=False) for source in sources], None)
