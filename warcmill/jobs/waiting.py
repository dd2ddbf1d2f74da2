"""Which segments a stage takes."""

from collections.abc import Sequence

from warcmill.crawldb.manifest import Manifest
from warcmill.crawldb.segments import Segment, next_stage, next_stages
from warcmill.errors import UsageError
from warcmill.storage import Store

_ORDER = ["fetch", "parse", "updatedb"]


def waiting_for(stage: str, store: Store, head: Manifest, named: Sequence[str] = ()) -> list[str]:
    """The segments that wait for a stage, oldest first. One that is past it is left out, so a stage can repeat."""
    if not named:
        return [name for name, due in next_stages(store, head.pending).items() if due == stage]
    waiting = []
    # A path will do too, as Nutch's commands take one.
    for name in dict.fromkeys(word.rstrip("/").rpartition("/")[2] for word in named):
        Segment.load(store, name)
        if name in head.pending or name in head.rolled_back:
            due = next_stage(store, name)
            if _ORDER.index(due) < _ORDER.index(stage):
                raise UsageError(f"Segment {name} is not ready for {stage}. Run `warcmill {due} {name}` first.")
            waiting += [name] * (due == stage)
    return waiting
