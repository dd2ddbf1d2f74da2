"""run: a user's function over the records of archive files."""

from collections.abc import Sequence
from dataclasses import dataclass

from warcmill.config.settings import Settings
from warcmill.errors import UsageError
from warcmill.jobs.driver import Report
from warcmill.jobs.input_files import Source, files_of_input
from warcmill.jobs.output import Output, schema_mismatches
from warcmill.jobs.run.sources import check_condition, files_of_crawl, hive_value
from warcmill.jobs.run.user_code import TOP, JobFile, Tally, Task, UserJob, checked_subset, failed_throughout
from warcmill.spark.engine import Engine
from warcmill.storage import Store

_TASK_BYTES = 128 << 20
_MAX_REDUCERS = 1000


@dataclass(frozen=True)
class Input:
    """What a job reads: either a crawl, or `files`, which are archives and paths files."""

    crawl: Store | None = None
    collections: Sequence[str] = ()
    files: Sequence[str] = ()
    base: str | None = None
    records: str | None = None  # in place of the job's RECORDS
    where: str | None = None


def run_job(
    engine: Engine, settings: Settings, file: JobFile, given: Input, output: Output, *, overwrite: bool = False
) -> Report:
    """Runs a user's job over the input, and writes its rows and counts to `output`."""
    wanted = file.load().records
    sources = _sources(settings, given, checked_subset(given.records or wanted))
    output.claim(overwrite=overwrite)
    tasks = _tasks(sources, engine.slots, can_share=given.where is not None) if sources else []
    job = UserJob(file, settings, output, given.where, min(len(tasks), _MAX_REDUCERS))
    tally = Tally.sum(list(engine.shuffle("run", tasks, job.run, job.reduce, job.reducers).values()))
    if tally.totals["failed"] == tally.totals["records"] > 0:
        raise failed_throughout(tally)
    mismatches = list(schema_mismatches(tally.written).items())
    engine.map("match the types", lambda mismatch: output.rewrite(*mismatch), mismatches)
    output.complete()
    totals = {name: tally.totals[name] for name in ("records", "failed", "rows", "keys")}
    top = [{"key": key, "count": number} for key, number in tally.commonest()[:TOP]]
    return {"output": output.store.location, "files": len(sources), **totals, "top": top, "errors": tally.errors}


def _sources(settings: Settings, given: Input, subset: str) -> list[Source]:
    is_filtered = given.where is not None
    if given.where is not None:
        if subset in ("wat", "wet"):
            raise UsageError(f"--where needs the index, which does not cover {subset.upper()}. Add --records warc.")
        check_condition(given.where)
    if given.crawl:
        return files_of_crawl(given.crawl, subset, given.collections, index=is_filtered)
    sources = list(
        dict.fromkeys(one for word in given.files for one in files_of_input(settings, word, given.base, subset))
    )
    if any(source.is_index != is_filtered for source in sources):
        raise UsageError("--where goes with the files of a columnar index, such as --input cc-index-table.paths.gz.")
    return [source for source in sources if hive_value(source.location, "subset") in (None, subset)]


def _tasks(sources: list[Source], slots: int, *, can_share: bool) -> list[Task]:
    if can_share:
        shares = -(-slots // len(sources))
        parts = [(source, share) for source in sources for share in range(shares)]
        return [Task(number, [source], share, shares) for number, (source, share) in enumerate(parts)]
    size = sum(source.size or _TASK_BYTES for source in sources)
    count = min(len(sources), max(slots, size // _TASK_BYTES))
    return [Task(number, sources[number::count]) for number in range(count)]
