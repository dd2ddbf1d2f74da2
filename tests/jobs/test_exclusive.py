import pytest

from tests.support.crawling import open_driver, run_crawl
from warcmill.cli.demo import html, links, static_site
from warcmill.errors import StorageError, WarcmillError
from warcmill.jobs.dedup import dedup
from warcmill.jobs.index import index
from warcmill.jobs.rank import rank
from warcmill.storage.lease import Lease

STAGES = pytest.mark.parametrize("stage", [dedup, index, rank], ids=lambda stage: stage.__name__)


def sites():
    return {"a.test": static_site({"/": links("/1", "/2")}, html("<p>The same few words stand on both pages."))}


@pytest.fixture(scope="module")
def crawled(web, tmp_path_factory):
    folder = tmp_path_factory.mktemp("crawled")
    run_crawl(folder, web)
    return folder


@STAGES
def test_a_second_job_waits_for_the_first(open_copy, web, stage, monkeypatch):
    first = open_copy()
    second = open_driver(first.crawl.store.location, web)
    second.watcher.stop.set()  # so that it gives up at once
    real_map, refusals = first.engine.map, []

    def map_beside_a_second_job(*arguments):
        with pytest.raises(WarcmillError, match=f"Another {stage.__name__} job") as refusal:
            stage(second)
        refusals.append(refusal)
        return real_map(*arguments)

    monkeypatch.setattr(first.engine, "map", map_beside_a_second_job)
    stage(first)
    assert refusals
    second.watcher.stop.clear()
    assert stage(second)


@STAGES
def test_a_job_that_lost_its_lease_commits_nothing(open_copy, stage, monkeypatch):
    driver = open_copy()
    before, held = driver.db.head().version, Lease.held
    monkeypatch.setattr(Lease, "held", lambda lease: lease.name != stage.__name__ and held(lease))
    with pytest.raises(StorageError, match=f"`warcmill {stage.__name__}` again"):
        stage(driver)
    assert driver.db.head().version == before
    assert not [entry for entry in driver.crawl.store.list("cc-index") if entry.key.endswith("cluster.idx")]
