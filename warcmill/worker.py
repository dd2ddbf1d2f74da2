"""Work on pages in a child process, so that a crash or an endless loop in anybody's code costs one page."""

import contextlib
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from typing import Any, Generic, Self, TypeVar

from warcmill.confinement import cause_of_death, child_command, confine, time_limit
from warcmill.errors import WarcmillError

T = TypeVar("T")

_OUT_OF_TIME = "ran out of time"


class Worker(Generic[T]):
    """The child starts with the first call. There `make` gives the function, and each call has `timeout` s of CPU."""

    def __init__(self, make: Callable[[], Callable[..., T]], timeout: float, name: str = "extraction") -> None:
        """`name` is the subject of its messages."""
        self._name = name
        self._orders = make, timeout, name
        self._child: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def call(self, *arguments: object) -> T | str:
        """Or why there is no result. Something else may have killed the child, so a call gets a second try."""
        for _ in range(2):
            if self._child is None:
                self._start()
            if (answer := self._ask(arguments)) is not None:
                return answer
            if (cause := cause_of_death(self.stop(), self._name)).endswith(_OUT_OF_TIME):
                break
        return cause

    def _start(self) -> None:
        command, environment = child_command(__name__)
        # In a session of its own, Ctrl-C cannot pass for a page's crash.
        self._child = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, start_new_session=True
        )
        if (trouble := self._ask(self._orders)) != "":
            status = self.stop()
            raise WarcmillError(f"The process for {self._name} does not start: {trouble or f'exit status {status}'}")

    def _ask(self, question: object) -> Any:
        assert self._child and self._child.stdin and self._child.stdout
        try:
            self._child.stdin.write(pickle.dumps(question))
            self._child.stdin.flush()
            return pickle.load(self._child.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            return None
        except BaseException:
            self.stop()  # Its late answer would be taken for the next question's.
            raise

    def stop(self) -> int:
        child, self._child = self._child, None
        if child is None:
            return 0
        with contextlib.suppress(OSError), child:
            child.kill()
        return child.wait()


def _serve() -> None:
    questions, answers = sys.stdin.buffer, confine()

    def send(answer: object) -> None:
        answers.write(pickle.dumps(answer))
        answers.flush()

    make, timeout, name = pickle.load(questions)
    try:
        function = make()
    except WarcmillError as error:
        return send(str(error))
    send("")
    while True:
        arguments = pickle.load(questions)
        try:
            with time_limit(timeout):
                answer = function(*arguments)
        except (Exception, SystemExit) as error:
            answer = f"{name} failed: {ascii(error)[:200]}"
        send(answer)


if __name__ == "__main__":
    with contextlib.suppress(ConnectionError, EOFError, pickle.UnpicklingError):
        _serve()
    os._exit(0)
