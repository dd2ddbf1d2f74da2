import pyarrow as pa
import pyarrow.compute as pc
import pytest

from tests.support.crawling import Stored, open_driver, run_crawl
from tests.support.datasets import dataset, in_one_task
from tests.support.inline_cli import command_line
from tests.support.prose import rewritten, words
from warcmill.cli.demo import LoopbackWeb, html, links, redirect, static_site
from warcmill.crawldb.query import query
from warcmill.jobs.dedup import changes, dedup, matching

DAY = 86_400_000
PLAIN = {"auto.dedup": False, "discovery.sitemaps": False, "recrawl.interval": "1d", "recrawl.adaptive": False}


def page(text, title="A page", canonical=None):
    link = f'<link rel=canonical href="{canonical}">' if canonical else ""
    return html(f"<title>{title}</title>{link}<p>{' '.join(text)}")


def site(pages):
    return static_site({"/": links(*pages), **pages})


def drifting(steps):
    """Each text is like the one before, and unlike any that is three or more away."""
    text = words("drift", 600 + 45 * steps)
    return {f"/drift-{step}": page(text[45 * step :][:600]) for step in range(steps)}


def sites():
    story, item = words("story"), words("item")
    mirrored = {f"/doc{number}": page(words(f"doc{number}")) for number in range(4)}
    main = {
        "/story": page(story),
        "/story-copy": page(story),
        "/story-edited": page(rewritten(story, 0.02, 1)),
        "/story-edited-copy": page(rewritten(story, 0.02, 1)),
        "/story-rewritten": page(rewritten(story, 0.4, 2)),
        "/the-item": page(item, "Item", "/the-item"),
        "/print": page(item[:220], "Item", "/the-item"),
        "/other": page(words("other"), "Item", "/the-item"),
        "/to-missing": page(words("missing"), canonical="/missing"),
        "/to-redirect": page(rewritten(story, 0.25, 3), canonical="/go"),
        "/ring-a": page(words("ring"), canonical="/ring-b"),
        "/ring-b": page(rewritten(words("ring"), 0.3, 4), canonical="/ring-a"),
        "/go": redirect("/story"),
        "/go-too": redirect("/story"),
        "/go-alone": redirect("/other"),
        "/lost": page(words("lost", 30), "Page not found | Main"),
        **drifting(8),
        **{f"/story?sid={number}": page(story) for number in range(12)},
        **{f"/c++/{number}": page(words("sorry", 30)) for number in range(12)},
        **{f"/good/{number}?id={number}": page(words(number)) for number in range(12)},
    }
    return {
        "main.test": site(main),
        "docs.test": site(mirrored),
        "www.docs.test": site(mirrored),
        "docs-copy.test": site(mirrored),
        "old.docs.test": site({path: redirect(f"http://docs.test:{{port}}{path}") for path in mirrored}),
    }


@pytest.fixture(scope="module")
def crawled(web, tmp_path_factory):
    folder = tmp_path_factory.mktemp("crawled")
    run_crawl(folder, web, PLAIN | {"traps.learn": False})
    return folder


def after_dedup(driver):
    return Stored(driver.crawl.store, dedup(driver))


@pytest.fixture(scope="module")
def deduped(open_copy):
    return after_dedup(open_copy())


def marks(stored, web):
    def short(url):
        return url and url.replace(web.url("main.test", ""), "")

    rows = stored.rows("urls")
    return {short(r["url"]): (r["duplicate_kind"], short(r["duplicate_of"])) for r in rows if r["duplicate_kind"]}


@pytest.mark.parametrize(
    ("path", "mark"),
    [
        ("/story", None),
        ("/story-copy", ("exact", "/story")),
        ("/story?sid=3", ("exact", "/story")),
        ("/story-edited", ("near", "/story")),
        ("/story-edited-copy", ("exact", "/story")),
        ("/story-rewritten", None),
        ("/the-item", None),
        ("/print", ("canonical", "/the-item")),
        ("/other", None),
        ("/to-missing", None),
        ("/to-redirect", None),
        ("/ring-a", None),
        ("/ring-b", ("canonical", "/ring-a")),
        ("/go", None),
        ("/go-too", ("redirect", "/go")),
        ("/go-alone", None),
        ("/lost", ("soft_404", None)),
    ],
)
def test_marks(deduped, web, path, mark):
    assert web.url("main.test", path) in deduped.urls()
    assert marks(deduped, web).get(path) == mark


def test_no_survivor_is_a_duplicate(deduped, web):
    found = marks(deduped, web)
    assert not {survivor for _, survivor in found.values()} & set(found)
    assert deduped.report["duplicates"] == deduped.report["newly_marked"] == len(found)


def test_a_near_duplicate_is_like_its_survivor_itself(deduped, web):
    steps = [int(path[-1]) - int(to[-1]) for path, (_, to) in marks(deduped, web).items() if "drift" in path]
    assert len(steps) >= 3
    assert set(steps) <= {1, 2}


def test_a_duplicate_waits_four_intervals(deduped):
    fetched = [row for row in deduped.rows("urls") if row["state"] == "fetched"]
    waits = {(bool(row["duplicate_kind"]), (row["next_fetch"] - row["last_fetch"]) / DAY) for row in fetched}
    assert waits == {(False, 1), (True, 4)}


def test_verdicts(deduped):
    assert {(row["host"], row["pattern"]): row["verdict"] for row in deduped.rows("verdicts")} == {
        ("www.docs.test", ""): "alias",
        ("old.docs.test", ""): "alias",
        ("docs-copy.test", ""): "mirror",
        ("main.test", r"[?&]sid\="): "duplicates",
        ("main.test", r"^[^/]*//[^/]*\/c\+\+\/"): "soft_404",
    }


def test_a_pattern_matches_its_own_urls(deduped):
    sql = "SELECT url FROM urls JOIN verdicts USING (host) WHERE pattern <> '' AND regexp_matches(url, pattern)"
    matched = query(sql, urls=deduped.table("urls"), verdicts=deduped.table("verdicts"))["url"].to_pylist()
    assert sorted(matched) == sorted(url for url in deduped.urls() if "sid=" in url or "/c++/" in url)


def test_many_partitions_give_the_same_result(deduped, open_copy):
    spread = after_dedup(open_copy({"crawldb.bucket_rows": 40}))
    assert spread.report == deduped.report
    assert spread.rows("urls") == deduped.rows("urls")
    assert spread.rows("verdicts") == deduped.rows("verdicts")


def test_a_second_run_commits_nothing(deduped, web):
    version = deduped.head.version
    report = dedup(open_driver(deduped.store.location, web))
    assert (report["newly_marked"], report["cleared"], deduped.head.version) == (0, 0, version)


def test_marks_and_verdicts_go_when_the_survivors_change(tmp_path):
    texts = {f"/{number}": page(words(number)) for number in range(4)}
    changing = {path: [reply, page(words(path))] for path, reply in texts.items()}
    with LoopbackWeb({"a.test": site(changing), "copy.test": site(texts)}) as web:
        stored = run_crawl(tmp_path, web, PLAIN)
        assert dedup(open_driver(tmp_path, web))["verdicts"] == 1
        run_crawl(tmp_path, web, seeds=[], recrawl=True)
        report = dedup(open_driver(tmp_path, web))
    assert (report["cleared"], report["duplicates"], stored.rows("verdicts")) == (4, 1, [])
    row = stored.urls()[web.url("copy.test", "/1")]
    assert (row["duplicate_of"], row["duplicate_kind"], row["next_fetch"] - row["last_fetch"]) == (None, None, DAY)


@pytest.mark.parametrize(
    ("title", "is_error"),
    [
        *((title, True) for title in ("404", "404 Not Found", "Shop - Page Not Found", "Error 404: page not found")),
        *((title, True) for title in ("Oops! That page can’t be found.", "Seite nicht gefunden | Laden", "页面不存在")),
        *((title, False) for title in ("How to fix a 404 error", "Peugeot 404", "Missing hiker not found", None)),
    ],
)
def test_an_error_title(title, is_error):
    empty = pa.nulls(2, pa.binary())
    urls = {"url": ["short", "long"], "state": ["fetched"] * 2, "live": [True] * 2, "redirect_to": [""] * 2}
    pages = {"url": urls["url"], "time": [1, 1], "title": pa.array([title] * 2, pa.string()), "canonical": urls["url"]}
    tables = pa.table(urls | {"digest": empty}), pa.table(pages | {"minhash": empty, "text_length": [900, 9000]})
    _, errors = matching.gather(in_one_task(), *map(dataset, tables))
    assert [url for table in errors.tables() for url in table["url"].to_pylist()] == ["short"] * is_error


def test_a_page_that_changed_while_dedup_ran_is_not_marked(crawled, web):
    driver = open_driver(crawled, web)
    old = Stored(driver.crawl.store).table("urls").filter(pc.field("state") == "fetched")[:2]
    same, changed = ({**row, "duplicate_of": "other", "duplicate_kind": "exact"} for row in old.to_pylist())
    found = pa.Table.from_pylist([same, changed | {"digest": b"as it was"}], changes.MARKS.schema)
    new = changes.RULES["urls"].merge(driver.crawl.settings, old, {"marks": found}).sort_by("url")
    assert new["duplicate_of"].to_pylist() == ["other", None]


def test_the_command(open_copy, deduped, capsys):
    run = command_line(capsys, open_copy().crawl.store.location)
    assert f"{deduped.report['duplicates']} duplicates among" in run("dedup").out
    assert run("dedup", "--json").json["kinds"] == deduped.report["kinds"]


def test_an_empty_crawl(web, tmp_path):
    assert dedup(open_driver(tmp_path, web))["urls"] == 0
