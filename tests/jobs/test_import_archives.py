import gzip
import io
import json
import subprocess
import sys
import zipfile
from collections import Counter

import pytest
from warcio.archiveiterator import ArchiveIterator

from tests.support.crawling import Stored, loopback_flags
from tests.support.foreign_archives import CONTAINERS, HTML, members, page, record, zipped
from tests.support.inline_cli import command_line
from tests.support.webs import asked
from warcmill import Crawl
from warcmill.archive.warc_record import digest_of
from warcmill.cli.demo import LoopbackWeb, Reply, html, static_site
from warcmill.fetch.output.checkpoints import Checkpoints
from warcmill.storage import open_store

PAGES = [record(f"http://a.test/{number}", page(f"Page {number}", f"/{number + 1}")) for number in range(30)]


@pytest.fixture
def run(capsys, tmp_path):
    return command_line(capsys, tmp_path / "crawl")


@pytest.fixture
def stored(tmp_path):
    return Stored(open_store(str(tmp_path / "crawl")))


@pytest.fixture
def put(tmp_path):
    def write(name, data):
        (path := tmp_path / "in" / name).parent.mkdir(exist_ok=True)
        path.write_bytes(data)
        return path

    return write


def test_every_command_works_on_an_import(run, put, tmp_path):
    copy = record("http://b.test/", page("Page 3", "/4"))
    put("one.warc.gz", members(PAGES[:20]))
    put("notes.txt", b"http://no.test/")
    report = run("import", put("two.wacz", CONTAINERS["wacz"]([*PAGES[20:], copy])).parent, "--json").json
    assert (report["files"], report["captures"], report["pages"], report["urls"]) == (2, 31, 31, 33)
    assert "Page 7 is what" in run("get", "http://a.test/7").out
    assert run("dedup", "--json").json["duplicates"] == 1
    assert run("rank", "--json").json["page"]["edges"] >= 30
    assert run("export", tmp_path / "corpus", "--no-duplicates", "--json").json["documents"] == 30
    assert run("audit", "a.test", "--json").json["requests"] == []
    assert run("validate").status == 0
    assert "No damage" in run("db", "repair", "--dry-run").out


def test_importing_again_adds_only_what_is_new(run, put, stored):
    cut = run("import", put("open.warc.gz", members(PAGES)[:-3000]))
    assert (cut.status, "open.warc.gz is damaged" in cut.err) == (1, True)
    before = sum(stored.captured().values())
    copies = [put(f"{name}.bin", pack(PAGES)) for name, pack in CONTAINERS.items()]
    assert 0 < run("import", *copies, "--json").json["captures"] == 30 - before < 30
    version = stored.head.version
    assert run("import", *copies, "--json").json["captures"] == 0
    assert (stored.head.version, stored.captured()) == (version, Counter(f"http://a.test/{n}" for n in range(30)))


def test_a_capture_is_known_in_whatever_file_it_comes(run, put, stored, tmp_path):
    twice = [record("http://a.test/hop", b"", "302 Found", [("Location", f"/{number}")]) for number in (1, 2)]
    run("import", put("a.warc", b"".join([*PAGES[:20], *twice])))
    mixed = put("b.warc", b"".join([*twice, *PAGES[25:5:-1]])), put("c.warc", b"".join(PAGES[::2]))
    report = run("import", *mixed, "--json").json
    assert (report["captures"], report["known"]) == (8, 29)
    assert set(stored.captured().values()) == {1}
    assert len(list(stored.records("crawldiagnostics", "response"))) == 2
    assert run("import", put("joined.warc", b"".join([*twice, *PAGES[:9]] * 2)), "--json").json["captures"] == 0
    edited = record("http://a.test/0", page("Another answer in the same second"))
    assert run("import", put("d.warc", edited), "--json").json["captures"] == 1


def test_a_crawl_knows_its_own_wacz(run, tmp_path):
    with LoopbackWeb({"a.test": static_site({"/": html(page("Front", "/b c").decode()), "/b%20c": html("B")})}) as web:
        run("crawl", web.url("a.test"), *loopback_flags(web), "--delay=0")
        run("crawl", "--recrawl")
    exported = run("export", tmp_path / "own.wacz", "--json").json["captures"]
    report = run("import", tmp_path / "own.wacz", "--json").json
    assert (report["captures"], report["known"], run("validate", "--json").json["revisits"]) == (0, exported, 2)


def revisit(path, status="200 OK", headers=HTML, **names):
    names = {"Payload_Digest": "sha256:unknown"} | names
    return record(f"http://a.test/{path}", b"", status, headers, "revisit", "2021-01-01T00:00:00Z", **names)


ZIPPED_HTML = [*HTML, ("Content-Encoding", "gzip")]
ORIGINALS = [
    record("http://a.test/zipped", gzip.compress(page("Zipped")), headers=ZIPPED_HTML, Record_ID="<urn:zipped>"),
    record("http://a.test/plain", page("Plain")),
]
REVISITS = [
    revisit("by-id", headers=ZIPPED_HTML, Refers_To="<urn:zipped>"),
    revisit("by-digest", Payload_Digest=digest_of(page("Plain"))),
    revisit("by-date", Refers_To_Target_URI="http://a.test/zipped", Refers_To_Date="2020-05-06T07:08:09Z"),
    revisit("plain", "304 Not Modified", [], Refers_To_Date="2020-05-06T07:08:09Z"),
]
TITLES = {"zipped": "Zipped", "by-id": "Zipped", "by-date": "Zipped", "plain": "Plain", "by-digest": "Plain"}


def titles_in(folder):
    return {one.url.rpartition("/")[2]: one.title for one in Crawl(folder).pages()}


def test_a_revisit_finds_its_original_in_another_file_or_in_the_crawl(run, put, tmp_path):
    originals, revisits = put("2020.warc", b"".join(ORIGINALS)), put("2021.warc", b"".join(REVISITS))

    def imported(*files):
        report = run("import", *files, "--json").json
        return report["captures"], report["known"], report["left_out"].get("revisit", 0)

    assert imported(revisits) == (0, 0, 4)
    assert imported(originals) == (2, 0, 0)
    assert imported(revisits) == (3, 0, 1)  # Only the other file has the record's id.
    assert imported(revisits, originals) == (1, 5, 0)
    assert titles_in(tmp_path / "crawl") == TITLES
    assert Crawl(tmp_path / "crawl").get("http://a.test/plain").time.year == 2021
    assert run("validate").status == 0


def test_a_revisit_never_takes_another_pages_head_or_a_body_in_doubt(run, put, tmp_path):
    earlier, same = {"Refers_To_Date": "2020-05-06T07:08:09Z"}, page("Same")
    originals = [
        record("http://a.test/moved", b"", "301 Moved", [("Location", "http://a.test/elsewhere")]),
        *(record("http://a.test/gone", same, "404 Not Found"), record("http://a.test/kept", same)),
        *(record("http://a.test/twice", page(title)) for title in ("First", "Second")),
        record("http://a.test/home", page("Home")),
        record("http://a.test/app", page("Shell"), Record_ID="<urn:app>").replace(
            b"\r\n", b"\r\nWarcmill-Rendered: true\r\n", 1
        ),
        record("http://a.test/app", page("Rendered"), kind="resource").replace(b": resource", b": conversion"),
    ]
    revisits = [
        revisit("home", "304 Not Modified", [], Payload_Digest=digest_of(b"")),
        revisit("kept", "304 Not Modified", [], Payload_Digest=digest_of(same), **earlier),
        revisit("doubtful", Refers_To_Target_URI="http://a.test/twice", **earlier),
        revisit("other-app", Refers_To="<urn:app>"),
    ]
    assert run("import", put("a.warc", b"".join(originals + revisits)), "--json").json["left_out"] == {"revisit": 2}
    expected = {"home": "Home", "kept": "Same", "twice": "Second", "app": "Rendered", "other-app": "Shell"}
    assert titles_in(tmp_path / "crawl") == expected


@pytest.mark.slow
def test_an_import_too_large_for_one_task_is_joined_on_spark(put, tmp_path):
    files = put("2021.warc", b"".join([*REVISITS, *PAGES[10:]])), put("2020.warc", b"".join([*ORIGINALS, *PAGES[:20]]))
    options = "--dir", tmp_path / "crawl", "--set=crawldb.bucket_rows=10", "--master=local[2]", "--json"
    command = [sys.executable, "-m", "warcmill", "import", *files, *options]
    report = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE, timeout=600).stdout)
    assert (report["captures"], report["known"], report["left_out"]) == (36, 10, {})
    assert titles_in(tmp_path / "crawl").items() > TITLES.items()


@pytest.mark.parametrize("between", [(), ("crawl", "--rounds=1", "--set=dns.servers=127.0.0.1:9")])
def test_an_import_that_was_killed_goes_on(run, put, stored, monkeypatch, between):
    file, commit, commits = put("a.warc.gz", members(PAGES)), Checkpoints.commit, iter(range(3))

    def dying(self, part):
        if next(commits, None) is None:
            raise KeyboardInterrupt
        commit(self, part)

    with monkeypatch.context() as patched:
        patched.setattr(Checkpoints, "commit", dying)
        assert run("import", file, "--set=fetch.file_size=20kB", "--keep-scope").status
    if between:
        assert run(*between).status == 0
    assert 0 < run("import", file, "--json").json["captures"] < 30
    assert stored.captured() == stored.captured("wet") == Counter(f"http://a.test/{n}" for n in range(30))
    assert run("validate").status == 0


def test_the_newest_good_capture_of_a_url_counts(run, put, stored, tmp_path):
    def at(year, path, *rest, **options):
        return record(f"http://a.test/{path}", *rest, date=f"{year}-01-01T00:00:00Z", **options)

    records = [
        *(at(year, "edited", page(f"Of {year}")) for year in (2003, 2001)),
        *(at(2001, "failing", page("Good"), Payload_Digest="sha1:GOOD"), at(2002, "failing", b"", "503 Busy")),
        *(at(2001, "cookie", b"", "302 Found", [("Location", "/set")]), at(2001, "cookie", page("After"))),
        *(at(2001, "form", page("Form")), at(2002, "form", page("Thanks"))),
        at(2002, "form", b"a=b", "POST /form HTTP/1.1", [("Cookie", "secret")], "request"),
        at(2004, "same", b"", "200 OK", HTML, "revisit", Payload_Digest="sha1:GOOD"),
        at(2004, "lost", b"", "200 OK", HTML, "revisit", Payload_Digest="sha1:ELSEWHERE"),
    ]
    assert run("import", put("a.warc", b"".join(records)), "--json").json["left_out"] == {"revisit": 1}
    titles = titles_in(tmp_path / "crawl")
    assert titles == {"edited": "Of 2003", "failing": "Good", "cookie": "After", "form": "Form", "same": "Good"}
    assert Crawl(tmp_path / "crawl").get("http://a.test/edited", "2001").title == "Of 2001"
    files = [stored.store.read(entry.key) for entry in stored.store.list("crawl-data")]
    assert not any(b"secret" in gzip.decompress(file) for file in files)
    assert run("validate").status == 0


@pytest.mark.parametrize(("flags", "expected"), [((), ["/", "/new"]), (("--keep-scope",), [])])
def test_a_crawl_goes_on_from_an_import(run, put, flags, expected):
    sites = {"a.test": static_site({"/": Reply(304), "/new": html("<title>New</title>")}), "cdn.test": static_site({})}
    with LoopbackWeb(sites) as web:
        front = record(web.url("a.test"), page("Front", "/new"), headers=[*HTML, ("ETag", '"1"')])
        style = record(web.url("cdn.test", "/a.css"), b"p {}", headers=[("Content-Type", "text/css")])
        run("import", put("a.warc.gz", members([front, style])), *flags)
        lean = "--delay=0", "--set=discovery.sitemaps=false", "--set=discovery.tdmrep=false"
        assert run("crawl", *loopback_flags(web), *lean).status == 0
    assert (sorted(asked(web, "a.test")), asked(web, "cdn.test")) == (expected, [])
    assert run("validate", "--json").json["revisits"] == bool(expected)


@pytest.mark.parametrize(
    ("name", "data", "words"),
    [
        ("seeds.txt", b"http://a.test/\n", "is neither an archive"),
        ("page.warc", b"<html>", "is no WARC, ARC or WACZ file"),
        ("text.warc.wet", record("dns:a.test", kind="resource"), "holds no response"),
        ("warc.paths", b"absent.warc.gz\n", "absent.warc.gz"),
    ],
)
def test_wrong_input_makes_no_crawl(run, put, tmp_path, name, data, words):
    result = run("import", put(name, data))
    assert (bool(result.status), words in result.err) == (True, True), result.err
    assert not (tmp_path / "crawl/settings.json").exists()


@pytest.mark.slow
def test_other_tools_archives_give_the_responses_that_warcio_finds(shared_sets, capsys, tmp_path):
    for path in sorted((shared_sets / "sample-archives").glob("*-*")):
        files = [path.read_bytes()]
        if path.suffix == ".wacz":
            with zipfile.ZipFile(path) as wacz:
                files = [wacz.read(name) for name in wacz.namelist() if name.startswith("archive/")]
        expected = {
            one.content_stream().read()
            for file in files
            for one in ArchiveIterator(io.BytesIO(file), arc2warc=True)
            if one.rec_type in ("response", "resource") and one.rec_headers["WARC-Target-URI"].startswith("http")
        }
        result = command_line(capsys, tmp_path / path.name)("import", path, "--set=auto.index=false")
        if "space-in-url.arc" in path.name:  # Its record is 12 bytes shorter than it says.
            assert "ends inside a record" in result.err
            continue
        stored = Stored(open_store(str(tmp_path / path.name)))
        found = {body for subset in ("warc", "crawldiagnostics") for _, body in stored.records(subset, "response")}
        assert found == expected, path.name


def test_no_capture_is_dated_in_the_future(run, put):
    late = [record("http://a.test/0", page("Late"), date=f"{year}-12-31T23:59:59Z") for year in (2999, 9999)]
    assert run("import", put("a.warc.gz", members([*late, PAGES[0]])), "--json").json["left_out"] == {"unreadable": 2}
    assert "Page 0" in run("get", "http://a.test/0").out


def test_a_spoilt_zip_member_is_damage(run, put):
    data = zipped({"archive/a.warc": b"".join(PAGES)})
    result = run("import", put("good.warc", PAGES[0]), put("bad.wacz", data[:44] + b"\xff" * 20 + data[64:]))
    assert (result.status, "bad.wacz is damaged" in result.err, "Imported 1 capture" in result.out) == (1, True, True)
