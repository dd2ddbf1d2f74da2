import json
import signal
import sys
import time

import pytest

from tests.support.commands import CRAWL_SH, EndlessWeb, descendants, send
from tests.support.crawling import Stored, run_crawl
from tests.support.reporting import json_of
from tests.support.tutorials import Tutorial, finished, keep_on_loopback
from warcmill.cli.demo import politeness
from warcmill.crawldb import optouts
from warcmill.storage import open_store

pytestmark = [pytest.mark.cluster, pytest.mark.xdist_group("one cluster"), pytest.mark.timeout(900)]

DELAY = 0.1


def bring_from_nutch(folder, web):
    """Half of the sites are in the seed list, and half only in the CrawlDb. A dump stands in, as ports vary."""
    for name in "seeds", "crawldb":
        (folder / name).mkdir()
    (folder / "seeds/seed.txt").write_text("".join(f"{url}\tnutch.score=2\n" for url in web.seeds[:3]))
    (folder / "regex-urlfilter.txt").write_text("# skip one page of each site\n-/2$\n+.\n")
    unfetched = {
        "statusCode": 1,
        "statusName": "db_unfetched",
        "fetchTime": "Wed Jul 01 12:00:00 UTC 2020",
        "modifiedTime": "Thu Jan 01 00:00:00 UTC 1970",
        "retriesSinceFetch": 0,
        "retryIntervalSeconds": 2592000,
        "score": 1.0,
    }
    (folder / "crawldb/part-r-00000").write_text(
        "".join(json.dumps({"url": u} | unfetched) + "\n" for u in web.seeds[3:])
    )


def test_an_operator_moves_from_nutch_loses_a_worker_and_gets_the_pages_of_a_local_run(cluster, location, tmp_path):
    stand_ins = {
        "s3://my-bucket/crawl": location,
        "spark://head:7077": cluster.master,
        "scripts/crawl.sh": str(CRAWL_SH),
        "angry.example": "site1.test",
    }
    # The executors have the libraries installed, or each stage would spend most of its time unpacking them.
    tutorial = Tutorial("cluster", tmp_path, stand_ins, cluster.env | {"PYSPARK_PYTHON": sys.executable})
    with EndlessWeb(hosts=6) as web:
        bring_from_nutch(tmp_path, web)
        # Dedup is many small Spark jobs. tests/spark/test_shell_loop.py shows that the loop runs it.
        quick = {"discovery.sitemaps": False, "auto.dedup": False, "fetch.checkpoint": 2}
        keep_on_loopback(location, web, quick | {"delay": DELAY})
        tutorial.run("Import")
        started = time.time()
        with tutorial.start("Run the loop") as loop:
            loop.wait_until(lambda: web.is_busy_since(started, pages=3), "a page from every site")
            lost = cluster.executors()[0]
            send([*reversed(descendants(lost)), lost], signal.SIGKILL)
            web.end(at_least=20)
            assert "Nothing is due" in finished(loop)
        assert politeness(web.log, DELAY, DELAY / 10).too_soon == 0
        assert all(visit.headers["user-agent"].startswith("examplebot/") for visit in web.log)
        local = run_crawl(tmp_path / "local", web, {"rules.files": [str(tmp_path / "regex-urlfilter.txt")]})
    stored = Stored(open_store(location))
    assert stored.urls().keys() == local.urls().keys()
    for subset in "warc", "wat", "wet":
        assert stored.captured(subset) == local.captured(subset) == {u: 1 for u in web.pages if not u.endswith("/2")}
    assert json_of("get", web.seeds[0], "--dir", location)["url"] == web.seeds[0]

    tutorial.run("Answer a complaint")
    assert "/20" in (tmp_path / "for-the-webmaster.txt").read_text()

    assert "inject" in tutorial.run("Undo a bad update")
    assert stored.head.operation == "rollback"
    assert stored.urls().keys() == local.urls().keys()
    assert optouts.hosts(stored.store) == {"site1.test"}

    assert '"TargetSpotCapacity": 64' in tutorial.run("Prepare EMR")
    assert tutorial.is_done
