import contextlib
import gzip
import io
import json
import shutil

import pyarrow.parquet as pq
import pytest
from fastwarc.warc import ArchiveIterator as FastIterator
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.captures import INFO
from tests.support.crawling import Stored, open_driver
from tests.support.foreign_archives import members, page, record
from tests.support.inline_cli import command_line
from tests.support.library import article
from tests.support.minio import Minio, find_minio
from tests.support.webs import asked
from warcmill.archive import ArchiveWriter, read_records
from warcmill.archive.erasing import without
from warcmill.cli import main
from warcmill.cli.demo import LoopbackWeb, static_site, text
from warcmill.jobs.crawl import crawl_loop
from warcmill.jobs.extract import extract
from warcmill.records import Exchange
from warcmill.storage import open_store
from warcmill.storage.local import LocalStore

SECRET = "zanzibar"
SHARED = "The ferry leaves at nine, and comes back when the tide allows it to. " * 9


def site(word):
    foot = f'<a href="/a">{word}</a> <a href="/b">b</a> <a href="/c">c</a> <a href="/none">none</a>'
    pages = {
        path: article(f"{word} {path}", f"All about {word} at {path}. " * 20, foot=foot) for path in ("/", "/a", "/b")
    }
    pages["/b"] = [pages["/b"], *(article(f"{word} {n}", f"Now {word} has {n} more. " * 20) for n in ("two", "six"))]
    pages |= {"/robots.txt": text(f"# {word}\nUser-agent: *\nAllow: /"), "/c": article("Ferry", SHARED)}
    return static_site(pages, text(f"No {word} here", 404))


@pytest.fixture(scope="module")
def web():
    sites = {
        "gone.test": site(SECRET),
        "www.gone.test": site(SECRET),
        "kept.test": site("harbour"),
        "notgone.test": site("hill"),
    }
    with LoopbackWeb(sites) as started:
        yield started


@pytest.fixture(scope="module")
def original(tmp_path_factory, web):
    """With all that a crawl can store: revisits, compacted logs, indexes, items, earlier versions, and damaged/."""
    folder = tmp_path_factory.mktemp("purge") / "crawl"
    for number in range(5):
        choices = {
            "auto.index": True,
            "auto.dedup": True,
            "generate.partitions": 1,
            "segments": 3,
            "fetch.parse": number != 1,
        }
        driver = open_driver(folder, web, choices)
        crawl_loop(driver, web.seeds, recrawl=True)
    extract(driver)
    driver.crawl.store.write("damaged/old.warc", SECRET.encode())
    assert driver.db.head().compacted
    return folder


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "crawl")


@pytest.fixture
def run(capsys, folder):
    return command_line(capsys, folder)


def holding(folder, word):
    """The kinds of file in which the word is, once they are decompressed."""
    found = set()
    for path in filter(lambda path: path.is_file(), folder.rglob("*")):
        data = path.read_bytes()
        if data.startswith(b"PAR1"):
            data = repr(pq.ParquetFile(path).read().to_pylist()).encode()
        if word.encode() in (gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data).lower():
            found.add(path.relative_to(folder).parts[0])
    return found


def assert_purged(run, folder, original):
    assert holding(folder, SECRET) == set()
    assert run("validate", "--json").json["problems"] == []
    after, before = (Stored(open_store(str(one))) for one in (folder, original))
    for subset in "warc", "wat", "wet", "robotstxt", "crawldiagnostics":
        kept = {
            url: count for url, count in before.captured(subset).items() if "/gone." not in url and ".gone." not in url
        }
        assert after.captured(subset) == kept
    assert {row["host"] for row in after.rows("urls")} == {"kept.test", "notgone.test"}


def test_a_purge_leaves_nothing_of_a_site_and_all_of_the_others(run, folder, original, web):
    assert holding(folder, SECRET) == {"crawl-data", "crawldb", "segments", "items", "damaged"}
    report = run("purge", "gone.test", "--yes", "--note", "Letter of 3 May", "--json").json
    assert set(report["captures_by_host"]) == {"gone.test", "www.gone.test"}
    assert_purged(run, folder, original)
    (noted,) = (json.loads(path.read_text()) for path in (folder / "purges").iterdir())
    assert (noted["hosts"], noted["note"], bool(noted["finished"])) == (["gone.test"], "Letter of 3 May", True)
    assert "harbour /a" in run("get", web.url("kept.test", "/a")).out  # a revisit, by the new index
    assert "items" in holding(folder, "harbour at /a")
    assert "gone.test/" not in run("sql", "SELECT duplicate_of FROM urls").out.replace("notgone", "")
    assert "No damage" in run("db", "repair", "--dry-run").out
    for path in (folder / "crawl-data").rglob("WARCMILL-*"):
        with path.open("rb") as file:
            assert len(list(FastIterator(file))) == len(list(read_records(io.BytesIO(path.read_bytes()))))

    requests = len(asked(web, "gone.test"))
    (folder.parent / "old.warc.gz").write_bytes(members([record(web.url("gone.test"), page(SECRET))]))
    assert run("import", folder.parent / "old.warc.gz", "--json").json["left_out"] == {"opted_out": 1}
    assert run("crawl", *web.seeds, "--recrawl").status == 0
    assert (len(asked(web, "gone.test")), holding(folder, SECRET), run("validate").status) == (requests, set(), 0)


def test_a_url_goes_alone_and_is_not_fetched_again(run, folder, web):
    url = web.url("kept.test", "/a")
    run("purge", url.replace("http:", "https:") + "?utm_source=x", "--yes")
    assert (holding(folder, "harbour at /a"), run("validate").status) == (set(), 0)
    assert holding(folder, "harbour at /b")
    requests = asked(web, "kept.test").count("/a")
    run("crawl", url, "--recrawl")
    assert asked(web, "kept.test").count("/a") == requests
    assert "opted out" in run("explain", url).out
    assert url in run("optout", "list").out
    run("optout", "remove", url)
    run("crawl")
    assert asked(web, "kept.test").count("/a") == requests + 1


def test_the_page_behind_a_purged_redirect_is_named(capsys, tmp_path):
    moved = record("http://a.test/p", b"", "301 Moved", [("Location", "/p/")])
    (tmp_path / "a.warc").write_bytes(moved + record("http://a.test/p/", page(SECRET)))
    (run := command_line(capsys, tmp_path / "crawl"))("import", tmp_path / "a.warc")
    result = run("purge", "a.test/p", "--yes")
    assert ("all earlier versions" in result.out, "http://a.test/p/, which is still" in result.err) == (True, True)


@pytest.mark.parametrize(("flags", "answer", "status"), [(["--dry-run"], "y\n", 0), ([], "n\n", 1), ([], "", 2)])
def test_nothing_changes_without_consent(run, folder, original, monkeypatch, flags, answer, status):
    monkeypatch.setattr("sys.stdin", io.StringIO(answer))
    result = run("purge", "gone.test", *flags)
    assert (result.status, "www.gone.test (" in result.out) == (status, True)
    assert open_store(str(folder)).list("") == open_store(str(original)).list("")


def test_a_mistyped_name_costs_no_version(run):
    before = run("db", "history", "--json").json
    assert run("purge", "gone.tset", "--yes", "--json").json["captures"] == 0
    assert run("db", "history", "--json").json == before


def test_a_purge_that_is_killed_again_and_again_is_finished(run, folder, original, monkeypatch):
    """Each run may change a few more files than the last, so the kills fall all through it."""
    changes = []

    def dying(method):
        def change(self, key, *rest, **options):
            if not str(key).startswith("leases") and changes.pop() is None:
                raise KeyboardInterrupt
            return method(self, key, *rest, **options)

        return change

    with monkeypatch.context() as patched:
        for name in "write", "writer":
            patched.setattr(LocalStore, name, dying(getattr(LocalStore, name)))
        for allowed in (1, 2, 3, 5, 8, 11, 14, 17, 20, 26, 33):
            changes[:] = [*[True] * 1000, None, *[True] * allowed]
            with contextlib.suppress(KeyboardInterrupt):
                run("purge", "gone.test", "--yes")
    assert run("purge", "other.test", "--yes").status == 0
    assert_purged(run, folder, original)
    assert (folder / "cc-index/collections/main/indexes/cluster.idx").exists()


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.lists(
        st.tuples(st.booleans(), st.integers(0, 3) | st.integers(65_200, 65_400) | st.just(200_000)),
        min_size=1,
        max_size=4,
    ),
    st.randoms(use_true_random=True),
)
def test_erasing_moves_no_record(captures, draw):
    writer = ArchiveWriter(INFO, "1.0", "A")
    for is_erased, size in captures:
        writer.add(
            Exchange("http://a/" if is_erased else "http://b/", "", 1, 1, status=200, body=draw.randbytes(size)),
            mime="",
            derived=None,
        )
    data = writer.take()["warc"]
    pairs = [(one, data[one.offset : one.offset + one.length]) for one in read_records(io.BytesIO(data))]
    left = list(read_records(io.BytesIO(erased := b"".join(without(pairs, "http://a/".__eq__)))))
    assert [one for one in left if one.url == "http://b/"] == [one for one, _ in pairs if one.url == "http://b/"]
    assert (len(left), b"http://a/" in gzip.decompress(erased)) == (len(pairs), False)


@pytest.mark.slow
@pytest.mark.skipif(not find_minio(), reason="MinIO is not installed")
def test_spark_imports_and_purges_on_s3(monkeypatch, capsys, tmp_path):
    with Minio() as minio:
        monkeypatch.setenv("AWS_ENDPOINT_URL", minio.endpoint)
        files, store = (open_store(f"s3://{minio.make_bucket()}/{name}") for name in ("in", "crawl"))
        for number in range(3):
            pages = {"gone": SECRET, "kept": "harbour"}.items()
            records = [record(f"http://{host}.test/{number}", page(f"{word} {number}")) for host, word in pages]
            files.write(f"{number}.warc.gz", members(records))
        for words in ["import", files.location], ["purge", "gone.test", "--yes"], ["validate"]:
            with pytest.raises(SystemExit, match="0"):
                main([*words, "--dir", store.location])
        assert "harbour 2" in command_line(capsys, store.location)("get", "http://kept.test/2").out
        for entry in store.list(""):
            open_store(str(tmp_path)).write(entry.key, store.read(entry.key))
    assert (holding(tmp_path, SECRET), "crawl-data" in holding(tmp_path, "harbour")) == (set(), True)
