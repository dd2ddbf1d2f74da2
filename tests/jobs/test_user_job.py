import gzip
from email.message import Message
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from tests.support.crawling import InlineEngine
from tests.support.library import shared_library
from warcmill.archive.record import Record
from warcmill.cli.demo import LoopbackWeb, Reply
from warcmill.config.settings import Settings
from warcmill.errors import UsageError, WarcmillError
from warcmill.jobs.output import Output
from warcmill.jobs.run import Input, run_job
from warcmill.jobs.run.user_code import JobFile
from warcmill.storage import open_store, range_reader

EXAMPLES = Path(__file__).parents[2] / "examples" / "jobs"
URLS = "def process(record):\n    yield record.url"


def top(*pairs):
    return [{"key": key, "count": count} for key, count in pairs]


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return shared_library(tmp_path_factory)


@pytest.fixture
def run(tmp_path):
    """The job is an example's name, or source code."""

    def run(job, **given):
        file = JobFile.read(EXAMPLES / job) if job.endswith(".py") else JobFile(str(tmp_path / "job.py"), job)
        output = Output(open_store(str(tmp_path / "out")), "parquet")
        return run_job(InlineEngine(), Settings(), file, Input(**given), output, overwrite=True)

    return run


def counts(tmp_path):
    return dict(zip(*pq.read_table(tmp_path / "out/counts").to_pydict().values(), strict=True))


def test_servers_example(run, library):
    assert run("servers.py", crawl=library.store, collections=["first"])["top"] == top(("nginx", 2), ("(none)", 1))


def test_ngrams_example_counts_the_same_in_wet_and_warc(run, library, tmp_path):
    report = run("ngrams.py", crawl=library.store)
    in_wet = counts(tmp_path)
    assert (in_wet["the tide"], report["keys"]) == (4, len(in_wet))
    run("ngrams.py", crawl=library.store, records="warc", where="content_mime_detected LIKE 'text/%'")
    assert counts(tmp_path) == in_wet


def test_tables_example(run, library, tmp_path):
    run("tables.py", crawl=library.store, where="content_languages LIKE 'eng%'")
    assert pq.read_table(tmp_path / "out/data").to_pylist() == [
        {"url": library.url("port.test", "/docs/"), "title": "Docs", "rows": [["Boat", "Catch"], ["Gull", "12"]]}
    ]


def test_all_files_of_a_result_have_one_schema(run, library, tmp_path):
    first = {"size": 1, "note": None, "never": None, "tags": []}
    run(
        f"def process(record): yield {first} if 'other' in record.url else dict(size=0.5, note='x')",
        crawl=library.store,
    )
    files = list(tmp_path.glob("out/data/*"))
    (schema,) = {pq.read_schema(file) for file in files}
    assert len(files) > 1
    assert [str(schema.field(name).type) for name in first] == ["double", "string", "string", "list<element: string>"]
    assert {(row["size"], row["note"]) for row in pq.read_table(files).to_pylist()} == {(1, None), (0.5, "x")}


def test_a_filter_reads_only_what_matches(run, library):
    report = run(URLS, crawl=library.store, where="url_path = '/news' AND fetch_time > '2020-01-01' AND crawl <> ''")
    assert (report["records"], report["top"]) == (2, top((library.url("port.test", "/news"), 2)))
    assert run(URLS, crawl=library.store, where="fetch_status = 410", records="crawldiagnostics")["records"] == 1


@pytest.mark.parametrize(
    ("suffix", "expression", "expected"),
    [
        ("", "record.soup.h1.get_text()", "Escopete"),
        ("", "f'{record.status} {record.mime} {record.time:%Y}'", "200 text/html 2024"),
        (".wet", "record.text.partition(' ')[0]", "Escopete"),
        (".wat", "record.json['Envelope']['WARC-Header-Metadata']['WARC-Type']", "request"),
    ],
)
def test_common_crawls_own_files(run, shared_sets, suffix, expression, expected):
    file = shared_sets / "commoncrawl-whirlwind" / f"whirlwind.warc{suffix}.gz"
    assert run(f"def process(record):\n    yield {expression}", files=[str(file)])["top"] == top((expected, 1))


@pytest.mark.parametrize("has_ranges", [True, False])
def test_paths_files_here_and_on_the_web(run, library, has_ranges, monkeypatch):
    def site(request):
        if not library.store.exists(key := request.target.removeprefix("/")):
            return Reply(404)
        data = library.store.read(key)
        first, last = map(int, request.headers["range"].removeprefix("bytes=").split("-"))
        part = ("Content-Range", f"bytes {first}-{min(last, len(data) - 1)}/{len(data)}")
        return Reply(206, [part], data[first : last + 1]) if has_ranges else Reply(200, [], data)

    monkeypatch.setattr(range_reader, "_FIRST_WINDOW", 100)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    expected = run(URLS, crawl=library.store, collections=["first"])["top"]
    with LoopbackWeb({"127.0.0.1": site}, {"127.0.0.1": "127.0.0.1"}) as web:
        for root in library.location, web.url("127.0.0.1", ""):
            assert run(URLS, files=[f"{root}/crawl-data/first/warc.paths.gz"])["top"] == expected
            assert (
                run(URLS, files=[f"{root}/crawl-data/first/cc-index-table.paths.gz"], where="true")["top"] == expected
            )
        with pytest.raises(WarcmillError, match=r"none\.warc\.gz answered 404"):
            run(URLS, files=[web.url("127.0.0.1", "/none.warc.gz?signature=secret")])


def test_a_record_that_fails_costs_that_record(run, library):
    report = run(
        "def process(record):\n    yield 'bytes', 1\n    yield 'html', 1 // len(record.html)", crawl=library.store
    )
    assert report["failed"] == 2
    assert report["errors"][0].startswith("job.py:3: ZeroDivisionError")
    assert report["top"][0] == {"key": "bytes", "count": report["records"] - 2}


@pytest.mark.parametrize(
    ("job", "given", "message"),
    [
        ("def process(", {}, "SyntaxError"),
        ("import no_such_module", {}, "job.py:1: ModuleNotFoundError"),
        ("x = 1", {}, "no function `process`"),
        ("def process(record): yield 5", {}, "Yield a dict"),
        ("def process(record): yield from ({'a': 1}, {'a': 'b'})", {}, "do not make a Parquet table"),
        ("def process(record): yield record.nothing", {}, "failed on each"),
        (URLS, {"records": "warcs"}, "no records of the kind"),
        (URLS, {"where": "colour = 1"}, "The columns are url_surtkey"),
        (URLS, {"where": "true", "records": "wet"}, "does not cover WET"),
        (URLS, {"collections": ["third"]}, "It has: first, second"),
    ],
)
def test_mistakes_are_named(run, library, job, given, message):
    with pytest.raises(WarcmillError, match=message):
        run(job, crawl=library.store, **given)


def test_a_file_that_is_missing_or_cut_short_fails_the_job(run, library, tmp_path):
    whole = next(Path(library.location).glob("crawl-data/first/segments/*/warc/*")).read_bytes()
    plain = gzip.decompress(whole)
    broken = {"a.warc.gz": whole[:-30], "b.warc": plain[: plain.index(b"<title>")], "c.warc": b"no\narchive\n"}
    for name, data in broken.items():
        (tmp_path / name).write_bytes(data)
        with pytest.raises(WarcmillError, match=f"{name} is damaged"):
            run(URLS, files=[str(tmp_path / name)])
    assert not (tmp_path / "out/_SUCCESS").exists()
    with pytest.raises(UsageError, match="There is no file"):
        run(URLS, files=[str(tmp_path / "warc.paths.gz")])


@pytest.mark.filterwarnings("error")
def test_the_soup_of_xhtml_comes_without_a_warning():
    markup = b'<?xml version="1.0"?><!DOCTYPE html><!--' + b" " * 500 + b"--><html><h1>Hello</h1></html>"
    fields = Message()
    fields["WARC-Identified-Payload-Type"] = "text/html"
    assert Record("http://a.test/", 200, Message(), fields, markup, "file").soup.h1.text == "Hello"
