"""Decides when to cut a part, and commits the parts in order while the requests go on."""

from collections import deque
from collections.abc import Callable
from functools import partial

import gevent

from warcmill import clock
from warcmill.fetch.output.checkpoints import Checkpoints, Part
from warcmill.fetch.output.recorder import Recorder
from warcmill.fetch.task_group import TaskGroup, in_thread


class Committer:
    def __init__(
        self,
        recorder: Recorder,
        checkpoints: Checkpoints,
        crew: TaskGroup,
        interval: float,
        check_lease: Callable[[], None],
    ) -> None:
        self.safe_until = 0.0  # whatever was recorded before this time is committed
        self._recorder = recorder
        self._checkpoints = checkpoints
        self._crew = crew
        self._check_lease = check_lease
        # A kill also loses the part that is being written and the pages at the parser. Half leaves room for both.
        self._period = interval / 2
        self._parts: deque[tuple[float, Part]] = deque()
        self._ticker = crew.spawn(self._cut_regularly)

    @property
    def is_behind(self) -> bool:
        """Fetching more now would fill the memory, or lose more to a kill than a checkpoint allows."""
        return len(self._parts) > 1

    def cut_if_full(self) -> None:
        if self._recorder.is_full:
            self._cut()

    def flush(self, *, last: bool) -> None:
        """For the main greenlet."""
        self._ticker.kill()
        self._cut(last=last)
        self._crew.nap_until(lambda: not self._parts)

    def _cut_regularly(self) -> None:
        while True:
            gevent.sleep(self._period)
            if not self._recorder.is_empty:
                self._cut()

    def _cut(self, *, last: bool = False) -> None:
        self._parts.append((clock.now(), self._recorder.cut(last=last)))
        if len(self._parts) == 1:
            self._crew.spawn(self._commit_all)

    def _commit_all(self) -> None:
        while self._parts:
            cut_at, part = self._parts[0]
            self._check_lease()
            in_thread(partial(self._checkpoints.commit, part))
            self._parts.popleft()
            self.safe_until = cut_at
            self._crew.notify()
