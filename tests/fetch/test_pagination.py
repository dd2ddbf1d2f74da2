import pytest

from tests.support.crawling import run_crawl
from tests.support.inline_cli import command_line
from tests.support.webs import BRISK, asked
from warcmill.cli.demo import LoopbackWeb, html, links, redirect

ITEMS = 8


def shop(request):
    """A listing with no end, whose pages also link to the nine after them. Each item leads to more."""
    path, _, number = request.target.partition("?page=")
    if path == "/robots.txt":
        return html("", status=404)
    if path != "/":
        return links(*(f"{path}/{'abc'[n]}" for n in range(3)))
    page = int(number or 1)
    hrefs = [*(f"/item{page}x{n}" for n in range(ITEMS)), *(f"/?page={page + n}" for n in range(1, 10))]
    return links(*hrefs)


def listing_pages(targets):
    return [int(target.partition("=")[2] or 1) for target in targets if "item" not in target]


def plain_shop(request):
    path, _, number = request.target.partition("?page=")
    page = int(number or 1)
    if path == "/old":
        return redirect(f"/?page={page}")
    if "item" in path:  # With no text of their own, items would give way to the listing.
        return html(f"<p>{path * 20}" + "".join(f"<a href={path}/{name}></a>" for name in "abc"))
    if path != "/":
        return shop(request)
    following = f"/old?page={page + 1}" if page == 3 else f"/?page={page + 1}"
    return html("".join(f"<a href=/item{page}x{n}>An item</a>" for n in range(ITEMS)) + f"<a href={following}>Next</a>")


def test_a_task_spends_its_budget_on_next_pages_first_but_not_all_of_it(tmp_path):
    with LoopbackWeb({"a.test": plain_shop}) as web:
        run_crawl(tmp_path, web, BRISK | {"generate.max_per_host": 30, "rounds": 1})
    targets = asked(web, "a.test")
    assert len(targets) == 30
    # Page 15 is the first whose score, 0.85 ** 14, is under the 1/9 of the first page's items.
    assert listing_pages(targets[:15]) == [1, 2, 3, 4, *range(4, 15)]
    assert listing_pages(targets[15:]) == []


def test_far_more_links_than_the_budget_do_not_hide_the_next_page(tmp_path):
    def listing(request):
        page = int(request.target.partition("?page=")[2] or 1)
        return links(*(f"/item{page}x{n}" for n in range(500)), f"/?page={page + 1}")

    with LoopbackWeb({"a.test": listing}) as web:
        run_crawl(tmp_path, web, BRISK | {"generate.max_per_host": 10, "rounds": 1})
    assert listing_pages(asked(web, "a.test")) == list(range(1, 11))


def test_a_tight_limit_on_depth_keeps_the_crawl_breadth_first(tmp_path):
    with LoopbackWeb({"a.test": plain_shop}) as web:
        run_crawl(tmp_path, web, BRISK | {"depth": 2})
    assert listing_pages(asked(web, "a.test")[: ITEMS + 2]) == [1, 2]


def test_generate_prefers_the_next_page_and_explain_says_why(tmp_path, capsys):
    with LoopbackWeb({"a.test": shop}) as web:
        stored = run_crawl(tmp_path, web, BRISK | {"generate.max_per_host": 1, "rounds": 6})
    assert listing_pages(asked(web, "a.test")) == [1, 2, 3, 4, 5, 6]
    seventh = web.url("a.test", "/?page=7")
    assert stored.urls()[seventh]["score"] == pytest.approx(0.85**6)
    run = command_line(capsys, tmp_path)
    assert run("explain", seventh, "--json").json["previous_page"] == web.url("a.test", "/?page=6")
    assert "whose priority it inherits" in run("explain", seventh).out
    assert run("explain", web.url("a.test"), "--json").json["next_page"] == web.url("a.test", "/?page=2")
