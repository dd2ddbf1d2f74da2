"""The parser process: reads responses from standard input and answers each in turn on standard output."""

import contextlib
import gc
import os
import pickle
import select
import sys
import time
from typing import BinaryIO

from warcmill.confinement import confine, time_limit
from warcmill.fetch.parsing.page_parser import PageParser, ParseResult, Response

_LONGEST_HOLD = 0.04
# A page makes thousands of short-lived objects and no cycles.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def serve(questions: BinaryIO, answers: BinaryIO) -> None:
    """The first `one_by_one` answers go out at once, so that a crash among them can be pinned on its page."""
    settings, one_by_one = pickle.load(questions)
    reader = PageParser(settings)
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    more_questions = select.poll()
    more_questions.register(questions, select.POLLIN)
    _answer(answers, b"")
    answers.flush()
    flushed = time.monotonic()
    with contextlib.suppress(EOFError, pickle.UnpicklingError):
        while True:
            response = pickle.load(questions)
            _answer(answers, _read(reader, response, settings.timeout) if response else b"")
            one_by_one -= 1
            # Waking the task for every page would have the two processes push each other out of the caches.
            if one_by_one >= 0 or time.monotonic() - flushed > _LONGEST_HOLD or not more_questions.poll(0):
                answers.flush()
                flushed = time.monotonic()


def _read(reader: PageParser, response: Response, timeout: float) -> bytes:
    try:
        with time_limit(timeout):
            return pickle.dumps(reader.read(response))
    except Exception as error:
        return pickle.dumps(ParseResult(error=ascii(error)[:200]))


def _answer(answers: BinaryIO, data: bytes) -> None:
    answers.write(len(data).to_bytes(4) + data)


def main() -> None:
    answers = confine()
    with contextlib.suppress(ConnectionError, EOFError):
        serve(open(sys.stdin.fileno(), "rb", buffering=1 << 18), answers)  # noqa: SIM115
    os._exit(0)


if __name__ == "__main__":
    main()
