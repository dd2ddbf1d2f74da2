import openpyxl
import pytest

from tests.support.shops import PRODUCTS, Shop
from tests.support.tutorials import Tutorial, keep_on_loopback
from warcmill.cli.demo import LoopbackWeb

pytestmark = pytest.mark.slow


def rows_of(file):
    header, *rows = openpyxl.load_workbook(file).active.values
    return [dict(zip(header, row, strict=True)) for row in rows]


def test_an_analyst_goes_from_a_sheet_of_sites_to_a_sheet_of_changes(tmp_path):
    marked, odd = Shop("json-ld", "details"), Shop("taught", "details")
    with LoopbackWeb({"marked.test": marked, "odd.test": odd}) as web:
        book = openpyxl.Workbook()
        for row in ("Competitor", "Website"), ("Pots & Pans", web.seeds[0]), ("Odd Ones", web.seeds[1]):
            book.active.append(row)
        book.save(tmp_path / "sites.xlsx")
        keep_on_loopback(tmp_path / "watch", web)
        tutorial = Tutorial("watching", tmp_path, {"https://shop.example/": web.url("odd.test")})

        tutorial.run("Crawl")
        found = {(row["name"], row["price"]) for row in rows_of(tmp_path / "items.xlsx") if "marked.test" in row["url"]}
        assert found == {(name, float(price)) for name, price in PRODUCTS.values()}

        assert "Vortex Blender 900" in tutorial.run("Teach a shop")

        marked.visit = odd.visit = 1
        marked.reprice("whisk", "6.00")
        odd.reprice("toaster", "44.00")
        tutorial.run("Crawl again")

    assert "2 changes" in tutorial.run("Open the changes")
    changes = [(row["name"], row["old"], row["new"]) for row in rows_of(tmp_path / "changes.xlsx")]
    assert changes == [
        ("Balloon Whisk", 7.25, 6),
        ("Retro Toaster Duo", 49, 44),
    ]
    assert tutorial.is_done
