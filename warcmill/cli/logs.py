"""What --verbose turns on: the package's log, on standard error."""

import logging
import re

from warcmill.cli.output import err
from warcmill.textfiles import printable

_USER_AND_PASSWORD = re.compile(r"(?<=://)[^/\s]*@")


class _Handler(logging.Handler):
    """Prints through the console that draws the progress line, which then stays below the log."""

    def emit(self, record: logging.LogRecord) -> None:
        try:
            # Line breaks are escaped too, so that crawled text cannot forge a line of the log.
            err.print(printable(_USER_AND_PASSWORD.sub("", self.format(record))))
        except Exception:
            self.handleError(record)


_HANDLER = _Handler()
_HANDLER.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))


def set_verbose(is_verbose: bool) -> bool:
    """Turn the log on or off, and return the argument, as Typer asks of a callback."""
    logger = logging.getLogger("warcmill")
    if is_verbose:
        logger.addHandler(_HANDLER)
        logger.setLevel(logging.DEBUG)
    elif _HANDLER in logger.handlers:
        logger.removeHandler(_HANDLER)
        logger.setLevel(logging.NOTSET)
    return is_verbose
