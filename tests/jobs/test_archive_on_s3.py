"""dedup, rank, index, look-up, export and run in a bucket, with no more rights than an EMR node has."""

import re

import pytest

from tests.support.crawling import InlineEngine, Stored
from tests.support.library import PICTURE, Library
from tests.support.minio import Minio, find_minio
from warcmill.archive.lookup import Archive
from warcmill.jobs.dedup import dedup
from warcmill.jobs.export import export
from warcmill.jobs.export.selection import Selection
from warcmill.jobs.output import Output
from warcmill.jobs.rank import rank
from warcmill.jobs.run import Input, run_job
from warcmill.jobs.run.user_code import JobFile
from warcmill.storage import StorageError, open_store


def verdicts(library):
    """Each URL's rank, by the URL without its port and the kind of duplicate that it is."""
    rows = Stored(library.store).rows("urls")
    return {(re.sub(r":\d+", "", row["url"]), row["duplicate_kind"]): row["rank"] or 0 for row in rows}


def graph_files(library):
    return [entry.key for entry in library.store.list("projects")]


@pytest.mark.cluster
@pytest.mark.skipif(not find_minio(), reason="MinIO is not installed")
def test_a_crawl_in_a_bucket(monkeypatch, tmp_path):
    with Minio() as minio:
        monkeypatch.setenv("AWS_ENDPOINT_URL", minio.endpoint)
        name = minio.make_bucket()
        for variable, value in minio.keys_under("node", name, "ours").items():
            monkeypatch.setenv(variable, value)
        for forbidden in "theirs", "ours/emr/launches":
            with pytest.raises(StorageError):
                open_store(f"s3://{name}/{forbidden}").write("file", b"")
        bucket = f"s3://{name}/ours"
        library = Library(f"{bucket}/crawl")
        assert Archive(library.store).get(library.url("port.test", "/boat.png")).response.body == PICTURE

        corpus = Output(open_store(f"{bucket}/corpus"), "parquet")
        assert export(library.driver, corpus, Selection())["documents"] == 7
        assert corpus.store.list("data")
        assert export(library.driver, corpus, Selection(duplicates=False), overwrite=True)["documents"] == 6

        job = JobFile("job.py", "def process(record):\n    yield record.title")
        given = Input(files=[f"{bucket}/crawl/crawl-data/first/cc-index-table.paths.gz"], where="url_path = '/news'")
        results = Output(open_store(f"{bucket}/results"), "jsonl")
        report = run_job(InlineEngine(), library.driver.crawl.settings, job, given, results)
        assert report["top"] == [{"key": "Monday", "count": 1}]

        local = Library(str(tmp_path))
        for one in library, local:
            dedup(one.driver)
            rank(one.driver)
        assert verdicts(library) == pytest.approx(verdicts(local))
        assert any(duplicate_kind for _, duplicate_kind in verdicts(library))
        assert graph_files(library) == graph_files(local) != []
