"""Each kind of file is cut or lost in turn. Errors must name the repair, and after it the crawl must end whole."""

import json
import shutil
import subprocess
from collections import Counter

import pytest

from tests.support.commands import WARCMILL
from tests.support.crawling import Stored, open_driver, run_crawl
from tests.support.inline_cli import command_line
from tests.support.processes import watched
from tests.support.webs import assert_tidy, one_round, tree_site, tree_urls
from warcmill.cli.demo import LoopbackWeb, redirect, static_site, text
from warcmill.crawldb import optouts
from warcmill.crawldb.history import collect_garbage, rollback
from warcmill.crawldb.parquet import read_table
from warcmill.crawldb.pins import pinned
from warcmill.crawldb.segments import Segment
from warcmill.errors import StorageError
from warcmill.jobs.extract import extract
from warcmill.jobs.fetch import fetch
from warcmill.jobs.generate import generate
from warcmill.jobs.index import index
from warcmill.jobs.inject import inject
from warcmill.jobs.repair import repair
from warcmill.storage import open_store
from warcmill.storage.damage import DamagedFile

PAGES = 7
HOSTS = ["a.test", "b.test"]
SETTINGS = {"generate.partitions": 1, "generate.max_urls": 6, "crawldb.bucket_rows": 10, "contact": "me@example.test"}


def sites():
    moved = {"moved.test": static_site({"/": redirect("http://b.test:{port}/")})}
    return {host: tree_site(PAGES, extra_links=["/missing"]) for host in HOSTS} | moved


@pytest.fixture(scope="module")
def crawled(web, tmp_path_factory):
    """Two rounds that leave pages due, with an index, items and an opt-out."""
    folder = tmp_path_factory.mktemp("crawl")
    driver = open_driver(folder, web, SETTINGS)
    inject(driver, [web.url("a.test"), web.url("moved.test")])
    one_round(driver)
    one_round(driver)
    index(driver)
    extract(driver)
    optouts.add(driver.crawl.store, "shy.test", "asked")
    return folder


@pytest.fixture
def folder(crawled, tmp_path):
    return shutil.copytree(crawled, tmp_path / "crawl")


@pytest.fixture
def command(capsys, folder):
    return command_line(capsys, folder)


@pytest.fixture
def driver(folder, web):
    return open_driver(folder, web, SETTINGS)


@pytest.fixture
def stored(driver):
    return Stored(driver.crawl.store)


def cut(file):
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])


def lose(file):
    shutil.rmtree(file) if file.is_dir() else file.unlink()


def garble(file):
    data = bytearray(file.read_bytes())
    data[len(data) * 2 // 3] ^= 0x55
    file.write_bytes(data)


def find(folder, pattern):
    if pattern in ("urls", "hosts", "scope", "domains"):
        return folder / Stored(open_store(str(folder))).head.tables[pattern][0].file
    files = sorted(folder.glob(pattern.removeprefix("last ")))
    return files[-1 if pattern.startswith("last ") else 0]


def snapshot(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def repaired(command, folder, *options):
    """The report of a repair, after which another finds nothing."""
    report = command("db", "repair", "--json", *options).json
    assert command("db", "repair", "--json", "--dry-run").json["findings"] == []
    checked = command("validate")
    assert checked.status == 0, checked.out
    assert_tidy(open_store(str(folder)))
    return report


def assert_finishes(command, folder, web):
    assert command("crawl", "--set", "generate.max_urls=", "--set", "auto.index=true").status == 0
    stored = Stored(open_store(str(folder)))
    assert stored.captured() == stored.captured("wet") == Counter(tree_urls(web, PAGES, HOSTS))
    assert sorted(url for url, row in stored.urls().items() if row["capture_file"]) == sorted(stored.captured())
    assert "Page 0" in command("get", web.url("a.test")).out


HARMLESS = [
    (cut, "settings.json"),
    (lose, "settings.json"),
    (cut, "reports/generate.json"),
    (cut, "optouts/*"),
    (cut, "urls"),
    (lose, "hosts"),
    (lose, "scope"),
    (cut, "segments/*/domains/*"),
    (cut, "last crawldb/manifests/*"),
    (lose, "last crawldb/manifests/*"),
    (cut, "crawldb/manifests/*3.json"),
    (cut, "segments/*/segment.json"),
    (cut, "segments/*/receipts/*"),
    (lose, "segments/*/requests/*"),
    (cut, "segments/*/outcomes/*"),
    (cut, "segments/*/links/*"),
    (lose, "segments/*"),
    (cut, "crawl-data/main/segments/*/wat/*"),
    (lose, "crawl-data/main/segments/*/robotstxt/*"),
    (cut, "crawl-data/main/warc.paths.gz"),
    (cut, "cc-index/collections/main/indexes/cdx-*"),
    (lose, "cc-index/collections/main/indexes/cluster.idx"),
    (lose, "cc-index/table/**/*.parquet"),
    (cut, "items/manifests/*"),
]


@pytest.mark.parametrize(("harm", "pattern"), HARMLESS, ids=[f"{harm.__name__} {one}" for harm, one in HARMLESS])
@pytest.mark.slow
def test_what_the_other_files_allow_is_rebuilt(folder, command, stored, web, harm, pattern):
    def state():
        times = ("first_seen", "next_fetch", "score")
        urls = [{name: value for name, value in row.items() if name not in times} for row in stored.rows("urls")]
        settings = json.loads((folder / "settings.json").read_text())
        return urls, stored.rows("hosts"), stored.rows("scope"), stored.captured("wat"), settings, stored.head.pages

    before, file, requests = state(), find(folder, pattern), len(web.log)
    harm(file)
    for words in ["stats"], ["status"], ["validate"], ["optout", "list"], ["get", web.url("a.test")]:
        result = command(*words)
        assert result.status == 0 or "warcmill db repair" in result.err + result.out
    report = repaired(command, folder)
    assert any(finding["file"].startswith(str(file.relative_to(folder))) for finding in report["findings"])
    assert (state(), report["urls_due_again"], len(web.log)) == (before, 0, requests)
    assert optouts.hosts(stored.store) == {"shy.test"}
    assert "Page 0" in command("get", web.url("a.test")).out


@pytest.mark.parametrize(("harm", "options"), [(cut, ["--quick"]), (lose, []), (garble, [])])
@pytest.mark.slow
def test_only_the_pages_whose_captures_are_lost_are_fetched_again(folder, command, stored, web, harm, options):
    before, file = stored.captured(), find(folder, "crawl-data/main/segments/*/warc/*")
    harm(file)
    damaged = snapshot(folder)
    foreseen = command("db", "repair", "--json", "--dry-run", *options).json
    assert snapshot(folder) == damaged
    report = repaired(command, folder, *options)
    assert report == foreseen | {"dry_run": False}
    lost = before - stored.captured()
    assert report["urls_due_again"] == len(lost) > 0
    assert (harm is lose) == (web.url("a.test") in lost)
    assert harm is lose or (folder / "damaged" / file.relative_to(folder)).read_bytes() == damaged[file]
    requests = len(web.log)
    assert_finishes(command, folder, web)
    assert {web.url(visit.host, visit.target) for visit in web.log[requests:]} & set(before) == set(lost)


def test_a_rebuilt_log_has_the_digests_of_its_revisits(folder, command, web):
    def revisits():
        sql = "SELECT url, hex(digest) AS digest FROM requests WHERE mime = 'warc/revisit' ORDER BY ALL"
        return command("sql", sql, "--csv").out.splitlines()

    run_crawl(folder, web, {"generate.max_urls": None}, [], recrawl=True)
    before = revisits()
    lose(find(folder, "last segments/*/requests/*"))
    repaired(command, folder)
    assert len(before) > 1
    assert revisits() == before


def test_a_revisit_of_a_lost_capture_is_fetched_whole(folder, command, web):
    run_crawl(folder, web, {"generate.max_urls": None}, [], recrawl=True)
    lose(find(folder, "crawl-data/main/segments/*/warc/*"))
    assert command("db", "repair", "--json").json["urls_due_again"]
    assert_finishes(command, folder, web)
    assert command("validate").status == 0


@pytest.mark.parametrize("pattern", ["work", "work/*/known/*", "last segments/*/segment.json"])
@pytest.mark.slow
def test_a_segment_that_cannot_finish_is_abandoned(folder, command, driver, web, pattern):
    generate(driver)
    lose(find(folder, pattern))
    failed = command("crawl", "--set", "generate.max_urls=")
    assert failed.status and "warcmill db repair" in failed.err and str(folder) in failed.err
    repaired(command, folder)
    assert driver.db.head().pending == []
    assert_finishes(command, folder, web)


class Killed(Exception):
    pass


def dying_at(driver, part):
    def watch(moment, operation, key):
        if part in f"{moment} {operation} {key}":
            raise Killed

    return watched(driver, watch)


def test_an_abandoned_segment_keeps_what_it_had_fetched(folder, command, driver, stored, web):
    (name,) = generate(driver)["segments"]
    with pytest.raises(Killed):
        fetch(dying_at(driver, "before write crawl-data"))
    before, requests = stored.captured(), len(web.log)
    assert command("db", "repair", "--abandon", "17").status == 2
    assert repaired(command, folder, "--abandon", name)["abandoned"] == [name]
    assert stored.captured() > before and len(web.log) == requests
    assert_finishes(command, folder, web)


@pytest.mark.parametrize(("damage", "part"), [(lose, "000000"), (cut, "000000"), (cut, "000001")])
@pytest.mark.slow
def test_a_damaged_checkpoint_is_fetched_again(folder, command, driver, web, damage, part):
    generate(driver)
    with pytest.raises(Killed):
        fetch(dying_at(driver, "before write crawl-data"))
    damage(find(folder, f"work/*/parts/*/*/{part}.part"))
    assert "warcmill db repair" in command("fetch").err
    assert repaired(command, folder)["abandoned"] == []
    assert_finishes(command, folder, web)


@pytest.mark.parametrize("table", ["receipts", "outcomes", "sightings"])
def test_a_pending_segment_is_applied_as_if_it_had_been_whole(tmp_path, web, capsys, table):
    driver = open_driver(tmp_path, web, SETTINGS | {"discovery.sitemaps": True, "generate.max_urls": 3})
    inject(driver, [web.url("a.test"), web.url("moved.test")])
    generate(driver)
    fetch(driver)
    found = {row["url"] for row in Stored(driver.crawl.store).rows("sightings")}
    assert {web.url("b.test"), web.url("a.test", "/sitemap.xml")} <= found
    lose(find(tmp_path, f"segments/*/{table}/*"))
    repaired(command_line(capsys, tmp_path), tmp_path)
    urls = Stored(driver.crawl.store).urls()
    assert set(urls) == found | {web.url("moved.test")}
    assert (urls[web.url("a.test")]["state"], urls[web.url("moved.test")]["state"]) == ("fetched", "redirect")


def test_a_bucket_is_rebuilt_with_no_earlier_version_left(folder, command, driver, stored, web):
    inject(driver, [web.url("a.test", "/never-fetched")])
    collect_garbage(stored.store, 1)
    before = {url: row["capture_offset"] for url, row in stored.urls().items() if "never" not in url}
    for bucket in stored.head.tables["urls"]:
        lose(folder / bucket.file)
    assert "the 1 URLs that are missing" in repaired(command, folder)["warnings"][0]
    assert {url: row["capture_offset"] for url, row in stored.urls().items()} == before


def test_a_rebuilt_bucket_leaves_out_what_was_rolled_back(folder, command, driver, stored):
    rollback(stored.store, 3)
    before = {url: row["state"] for url, row in stored.urls().items()}
    cut(find(folder, "urls"))
    repaired(command, folder)
    assert {url: row["state"] for url, row in stored.urls().items()} == before


def test_the_seeds_of_a_lost_version_are_kept(folder, command, driver, stored, web):
    inject(driver, ["http://late.test/"])
    cut(find(folder, "last crawldb/manifests/*"))
    repaired(command, folder)
    assert "http://late.test/" in stored.urls()
    assert {"host_key": "test.late", "kind": "host", "prefix": None} in stored.rows("scope")


def test_a_lost_version_of_the_newest_round_takes_no_row_along(folder, command, driver, stored, web):
    inject(driver, [web.url("a.test", f"/late/{number}") for number in range(9)])
    one_round(driver)
    collect_garbage(stored.store, 1)
    before = {url: (row["state"], row["capture_offset"], row["checks"]) for url, row in stored.urls().items()}
    cut(find(folder, "last crawldb/manifests/*"))
    repaired(command, folder)
    assert {url: (row["state"], row["capture_offset"], row["checks"]) for url, row in stored.urls().items()} == before


def test_a_rebuilt_bucket_is_refiltered_as_the_lost_one_was(folder, command, stored, web):
    assert command("db", "refilter", "--set", "rules.exclude=/p6").status == 0
    cut(find(folder, "urls"))
    repaired(command, folder)
    assert stored.urls()[web.url("a.test", "/p6")]["excluded_by"]


def test_a_retry_after_outlives_the_loss_of_its_row(tmp_path, capsys):
    with LoopbackWeb({"a.test": static_site({"/": text("", 429, [("Retry-After", "3600")])})}) as web:
        driver = open_driver(tmp_path, web)
        inject(driver, [web.url("a.test"), web.url("a.test", "/more")])
        generate(driver)
        fetch(driver)
    lose(find(tmp_path, "segments/*/hosts/*"))
    repaired(command_line(capsys, tmp_path), tmp_path)
    assert Stored(driver.crawl.store).hosts()["a.test"]["earliest_request"] / 1000 > web.log[-1].start + 3600


@pytest.mark.parametrize(("pattern", "stage"), [("last segments/*/receipts/*", "fetch"), ("**/cluster.idx", "index")])
def test_a_stage_does_not_work_over_a_lost_file(folder, command, driver, pattern, stage):
    generate(driver)
    fetch(driver)
    lose(file := find(folder, pattern))
    assert f"{file} is missing. Run `warcmill db repair`" in command(stage).err


def test_a_crawl_with_no_manifest_left_goes_on(folder, command, web):
    lose(folder / "crawldb/manifests")
    repaired(command, folder)
    assert_finishes(command, folder, web)


def test_a_lost_old_manifest_stops_nothing(folder, command, stored, web):
    lose(folder / "crawldb/manifests/00000003.json")
    assert len(rollback(stored.store, 1).rolled_back) == 2
    rollback(stored.store, 5)
    assert_finishes(command, folder, web)


@pytest.mark.parametrize("point", ["after write crawl-data", "/requests/", "/receipts/parse", "create crawldb/man"])
@pytest.mark.slow
def test_a_repair_that_is_killed_can_be_run_again(folder, command, driver, web, point):
    cut(find(folder, "crawl-data/main/segments/*/warc/*"))
    with pytest.raises(Killed):
        repair(dying_at(driver, point))
    repaired(command, folder)
    assert_finishes(command, folder, web)


def test_a_whole_crawl_is_left_as_it_is(folder, command, driver):
    (name,) = generate(driver)["segments"]
    before = {file: data for file, data in snapshot(folder).items() if "leases" not in file.parts}
    assert "No damage found" in command("db", "repair").out
    assert {file: data for file, data in snapshot(folder).items() if "leases" not in file.parts} == before
    assert Segment.load(driver.crawl.store, name).lists


def test_it_waits_for_running_jobs(command, stored):
    with pinned(stored.store):
        assert "A job is at work" in command("db", "repair").err


def test_storage_that_is_away_is_no_damage(stored):
    class Failing:
        def __getattr__(self, name):
            return getattr(stored.store, name)

        def open(self, key):
            stream = stored.store.open(key)
            stream.raw.readinto = stream.raw.readall = self.fail
            return stream

        def fail(self, *_):
            raise StorageError("away")

    with pytest.raises(StorageError, match="away") as raised:
        read_table(Failing(), stored.head.tables["urls"][0].file)
    assert not isinstance(raised.value, DamagedFile)


def test_gc_works_on_a_full_disk(folder, tmp_path):
    if subprocess.run("unshare --map-root-user --mount true", shell=True, capture_output=True).returncode:
        pytest.skip("a small disk needs a mount namespace")
    script = """
        set -e; disk=$1; crawl=$2; shift 2
        mount -t tmpfs -o size=2m small "$disk" && cp -r "$crawl" "$disk/crawl"
        ! cat /dev/zero >"$disk/filler" 2>/dev/null
        "$@" db gc --keep 1 --json --dir "$disk/crawl"
        "$@" validate --dir "$disk/crawl" >&2
    """
    (disk := tmp_path / "disk").mkdir()
    words = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh", disk, folder, *WARCMILL]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["files"] == collect_garbage(open_store(str(folder)), 1).files > 0
