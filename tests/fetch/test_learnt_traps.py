"""Traps that a crawl learns, and sites that only look like traps."""

import hashlib
import random
import tomllib
from itertools import count
from urllib.parse import parse_qsl, urlencode

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.crawling import run_crawl
from tests.support.reporting import json_of, warcmill
from tests.support.webs import BRISK, asked
from warcmill.cli.demo import LoopbackWeb, html, links, redirect
from warcmill.crawldb import sharing
from warcmill.crawldb.generate import candidates
from warcmill.crawldb.query import query
from warcmill.fetch.traps.parts import parts_between, parts_of, without
from warcmill.urls import UrlRules

# In a real round a host has time for 300 URLs, and what is learnt must last into the next.
IN_ROUNDS = pytest.mark.parametrize("rounds", [{}, {"generate.max_per_host": 20}], ids=["one round", "many"])


def words(name, number=12):
    draw = random.Random(str(name))
    return " ".join("".join(draw.choices("abcdefghij", k=6)) for _ in range(number))


def page(name, *hrefs, head="", body=""):
    anchors = "".join(f'<a href="{href}"></a>' for href in hrefs)
    return html(f"<title>{name}</title>{head}<p>{words(name)}</p>{body}{anchors}")


def site_of(answer):
    def site(request):
        path, _, query = request.target.partition("?")
        return links() if path == "/robots.txt" else answer(path, dict(parse_qsl(query)))

    return site


def crawl(folder, answer, choices=None):
    with LoopbackWeb({"a.test": site_of(answer)}) as web:
        stored = run_crawl(folder, web, BRISK | {"max_pages": 400} | (choices or {}))
    return asked(web, "a.test"), stored, web


def traps(stored):
    return {trap["name"] for row in stored.rows("hosts") for trap in row["traps"]}


def new_sessions():
    return (hashlib.md5(b"%d" % number).hexdigest() for number in count())


@IN_ROUNDS
@pytest.mark.slow
def test_a_session_in_the_query(tmp_path, rounds):
    sessions = new_sessions()

    def forum(path, query):
        topic, session = int(query.get("t", 0)), next(sessions)
        return page(topic, *(f"/topic.php?t={t}&s={session}" for t in {0, 1, 2, min(topic + 1, 19)}))

    targets, stored, _ = crawl(tmp_path, forum, rounds)
    assert {dict(parse_qsl(one.partition("?")[2])).get("t") for one in targets} >= set(map(str, range(20)))
    assert len(targets) < 55 and traps(stored) == {"parameter s"}


def test_a_session_in_the_path_to_which_the_server_redirects(tmp_path):
    sessions = new_sessions()

    def desk(path, _):
        if not path.startswith("/(S("):
            return redirect(f"/(S({next(sessions)})){path}", 302)
        return page(path.rpartition("/")[2], *(f"{root}{n}.aspx" for root in ("", "/") for n in range(12)))

    targets, _, _ = crawl(tmp_path, desk)
    assert {one.rpartition("/")[2] for one in targets if "(S(" in one} >= {f"{n}.aspx" for n in range(12)}
    assert len(targets) < 60


@IN_ROUNDS
@pytest.mark.parametrize("head", ["", '<link rel="canonical" href="/">'], ids=["by content", "by canonical"])
@pytest.mark.slow
def test_filters_and_sort_orders(tmp_path, head, rounds):
    choices = {"colour": ("red", "blue", "grey"), "size": "sl", "sort": ("up", "down"), "make": ("ash", "elm", "oak")}

    def shop(path, query):
        if path != "/":
            return page(path)
        more = [f"/?{urlencode(query | {key: one})}" for key in choices if key not in query for one in choices[key]]
        shown = random.Random(str(query)).sample(range(8), 8 - 2 * len(query))
        body = "".join(f'<p><a href="/lamp/{n}">{words(n)}</a>' for n in shown)
        return page("Lamps", *more, head=head, body=body)

    targets, stored, _ = crawl(tmp_path, shop, rounds)
    assert {f"/lamp/{n}" for n in range(8)} <= set(targets) and len(targets) < 90
    assert stored.report["ending"] == "nothing_due"


@pytest.mark.slow
def test_print_views_and_the_reports_on_them(tmp_path):
    def paper(path, query):
        stories = [f"/story/{n}" for n in range(60)]
        return page("Home", *stories) if path == "/" else page(path.removesuffix("/print"), "?view=print", "?view=mail")

    targets, stored, web = crawl(tmp_path, paper)
    assert len([one for one in targets if "?" not in one]) == 61 and len(targets) < 80
    held = [url for url, row in stored.urls().items() if row["trap"]]
    assert json_of("stats", "--dir", tmp_path)["standings"]["trap"] == len(held) == 181 - len(targets)
    (obstacle,) = json_of("explain", held[0], "--dir", tmp_path)["obstacles"]
    assert obstacle["kind"] == "trap" and "parameter view" in obstacle["message"] and "/story/" in obstacle["message"]
    rows = {row["pattern"]: row for row in json_of("stats", "--by", "pattern", "--dir", tmp_path)}
    stories, views = rows["/story/*"], rows["/story/*?view=print"]
    assert (stories["requested"], views["requested"] + views["held"]) == (60, 60)
    assert stories["novelty"] > 0.5 > views["novelty"]
    check = UrlRules(exclude=[views["rule"]]).check
    assert check(web.url("a.test", "/story/1?view=print")) and not check(web.url("a.test", "/story/1"))
    with LoopbackWeb({"a.test": site_of(paper)}, port=web.port) as again:
        run_crawl(tmp_path, again, BRISK | {"traps.learn": False}, [])
    assert len(asked(again, "a.test")) == len(held)


@IN_ROUNDS
@pytest.mark.slow
def test_a_wrong_guess_heals(tmp_path, rounds):
    """The first pages have no translation, so that ?lang=de looks like a trap."""

    def manual(path, query):
        if path == "/":
            return page("Home", *(f"/{n}" for n in range(80)))
        return page(path + query.get("lang", "") * (int(path[1:]) >= 8), f"{path}?lang=de")

    targets, stored, _ = crawl(tmp_path, manual, rounds)
    assert {f"/{n}?lang=de" for n in range(8, 80)} <= set(targets) and not traps(stored)


def test_a_parameter_whose_value_does_not_matter_may_still_be_needed(tmp_path):
    tokens = new_sessions()

    def strict(path, query):
        if path != "/" and "token" not in query:
            return html("No token", 400)
        number, token = int(query.get("n", 0)), next(tokens)
        return page(number, *(f"/view?n={n}&token={token}" for n in {0, min(number + 1, 9)}))

    _, stored, _ = crawl(tmp_path, strict, {"max_pages": 150})
    assert {row["title"] for row in stored.rows("pages")} >= set(map(str, range(10)))


def test_small_pages_in_a_large_template_and_unused_ids_are_no_trap(tmp_path):
    menu = "".join(f"<p>{words(line)}" for line in range(50))

    def catalogue(path, query):
        number = int(query.get("id", 0))
        own = f"<p>Part {number}" if number > 5 else ""
        return page("Parts", *(f"/?id={n}" for n in range(1, 80)), body=menu + own)

    targets, stored, _ = crawl(tmp_path, catalogue)
    assert len(targets) == 80 and not traps(stored)


def test_listings_whose_pages_name_the_first_as_canonical_are_followed_to_their_end(tmp_path):
    def blog(path, query):
        if not path.startswith("/tag"):
            return page(path, *(f"/tag{n}" for n in range(5)))
        number = int(query.get("page", 1))
        head = f'<link rel="canonical" href="{path}">' + f'<link rel="next" href="?page={number + 1}">' * (number < 6)
        return page("Tag", *([f"/post{path}"] if number == 6 else []), head=head)

    assert {f"/post/tag{n}" for n in range(5)} <= set(crawl(tmp_path, blog)[0])


@pytest.mark.parametrize("canonical", [True, False])
@pytest.mark.slow
def test_a_twin_host_is_crawled_about_once(tmp_path, canonical):
    def site(path, _):
        head = f'<link rel="canonical" href="http://a.test:{{port}}{path}">' * canonical
        return page(path, *(f"/{n}" for n in range(40)), "http://www.a.test:{port}/", head=head)

    with LoopbackWeb(dict.fromkeys(("a.test", "www.a.test"), site_of(site))) as web:
        run_crawl(tmp_path, web, BRISK, web.seeds[:1])
    assert len(asked(web, "a.test")) == 41 and 3 <= len(asked(web, "www.a.test")) < 15


def test_a_twin_origin_of_one_host_is_crawled_about_once(tmp_path):
    pages = site_of(lambda path, _: page(path, *(f"/{n}" for n in range(40)), other.url("a.test", "/1")))
    with LoopbackWeb({"a.test": pages}) as other, LoopbackWeb({"a.test": pages}) as web:
        run_crawl(tmp_path, web, BRISK)
    assert len(asked(web, "a.test")) == 41 and 3 <= len(asked(other, "a.test")) < 15


@pytest.mark.parametrize("rounds", [{}, {"generate.max_per_host": 40}], ids=["one round", "many"])
@pytest.mark.slow
def test_an_endless_space_of_pages_that_differ_leaves_room_for_the_rest(tmp_path, rounds):
    def repository(path, query):
        if path == "/diff":
            pair = int(query["from"]), int(query["to"])
            return page(pair, *(f"/diff?from={pair[1]}&to={pair[0] + step}" for step in range(1, 9)))
        number = int(path.rpartition("/")[2] or 0)
        parents = [f"/commit/{n}" for n in (2 * number + 1, 2 * number + 2) if n < 100]
        return page(path, *(f"/diff?from={number}&to={n}" for n in range(8)), *parents)

    targets, _, _ = crawl(tmp_path, repository, rounds | {"max_pages": 250})
    assert {f"/commit/{n}" for n in range(1, 100)} <= set(targets)


def test_the_summary_and_the_rule_to_paste_for_a_pattern_that_swamps_a_site(tmp_path):
    menu = "".join(f"<p>{words(line)}" for line in range(50))
    endless = site_of(
        lambda _, query: page(n := int(query.get("day", 0)), f"/?day={2 * n + 1}", f"/?day={2 * n + 2}", body=menu)
    )
    with LoopbackWeb({"a.test": endless}) as web:
        flags = ["--allow-private", "--set", f"dns.servers={web.dns_server}", "--delay", 0, "--master", "none"]
        out = warcmill("crawl", *web.seeds, "--dir", tmp_path, "--max-pages", 120, *flags).out
    assert "patterns that give little, such as /?day" in " ".join(out.split())
    pasted = warcmill("stats", "--by", "pattern", "--dir", tmp_path).out.partition("[rules]")[2].partition("\n]")[0]
    assert UrlRules(**tomllib.loads(pasted + "]")).check(web.url("a.test", "/?day=999"))


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(0, 10**6), st.sampled_from([1.0, 0.5, 0.25, 0.171875, 0.001953125]))
def test_generate_and_the_task_agree_on_levels(spent, weight):
    row = {"host_id": 0, "pattern_id": 0, "priority": 1.0, "depth": 0, "position": 0, "spent": spent, "weight": weight}
    found = query(candidates._WITH_LEVELS, {"free_requests": sharing.FREE_REQUESTS}, urls=pa.Table.from_pylist([row]))
    assert found["level"].to_pylist() == [sharing.level(spent + 1, weight)]


@settings(derandomize=True, max_examples=200)
@given(
    st.lists(st.sampled_from(["/a", "/b/", ";s=1", "/x1y2z3w4v5u6t7"]), max_size=4),
    st.sampled_from(["", "?a=1", "?a=1&b;c=2"]),
)
def test_taking_a_part_out_leaves_a_url_that_differs_by_it(segments, query):
    url = "http://a.test/z" + "".join(segments) + query
    for part in parts_of(url):
        shorter = without(url, [part])
        assert len(shorter) < len(url) and shorter.startswith("http://a.test/")
        assert part in parts_between(url, shorter) or part.key == "z"
