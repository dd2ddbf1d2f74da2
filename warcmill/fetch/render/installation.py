"""Whether this machine can render, found out without starting anything."""

import os
import shutil
from importlib.util import find_spec

from warcmill.config.settings import RenderSettings, Settings
from warcmill.errors import UsageError
from warcmill.fetch.render.rules import RenderRules

_PROGRAMS = (
    *("chromium", "chromium-browser", "google-chrome", "google-chrome-stable"),
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)


def find_browser(settings: RenderSettings) -> str:
    """The path of Chromium or Chrome. Raises UsageError if that or Playwright is missing."""
    if find_spec("playwright") is None:
        raise UsageError("Rendering needs the `render` extra. Run `pip install playwright`.")
    if settings.browser:
        if program := shutil.which(os.path.expanduser(settings.browser)):
            return program
        raise UsageError(f"render.browser names {settings.browser}, which is not a program. Check the path.")
    if program := next(filter(None, map(shutil.which, _PROGRAMS)), None):
        return program
    raise UsageError(
        "Rendering needs Chromium or Chrome, and neither is on PATH. "
        "Install one (on Debian: apt-get install chromium), or name it with --set render.browser=PATH."
    )


def check_rendering(settings: Settings) -> None:
    """Refuse now what would otherwise fail inside a task."""
    RenderRules(settings)
    find_browser(settings.render)
