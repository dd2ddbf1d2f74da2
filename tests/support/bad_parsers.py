"""A parser plug-in that goes wrong in the way that the page names."""

import os
import signal

from warcmill.parse import ParsedPage


def parse(body, content_type):
    match body.decode():
        case "crash":
            os.kill(os.getpid(), signal.SIGSEGV)
        case "spin":
            while True:
                pass
        case "exit":
            raise SystemExit
        case "raise":
            raise ValueError("no good")
        case "half-a-character-in-the-title":
            return ParsedPage(title="\ud800")
        case "half-a-character-in-an-anchor":
            return ParsedPage(links=[("/", "\ud800", False)])
        case "number-for-an-anchor":
            return ParsedPage(links=[("/", 7, False)])
    print("chatter on standard output")
    return ParsedPage(text="all is well")


def greedy(body, content_type):
    """Takes as many MiB as the body says."""
    return ParsedPage(text=str(len(bytearray(int(body) << 20))))
