import csv
import io
import json
import shutil
from datetime import UTC, datetime

import openpyxl
import pyarrow.parquet as pq
import pytest

from tests.support.serving import serving
from warcmill.cli import auto_extract
from warcmill.reports.items import sheets
from warcmill.reports.items.sheets import readable

PRICES = [
    ("Balloon Whisk", "7.25", "8.00"),
    ("Copper Kettle 1.7 L", "34.50", "29.90"),
    ("Slate Kitchen Scales", "19.95", "17.50"),
]


def prices(report):
    return [(change["name"], change["old"], change["new"]) for change in report["changes"]]


def warned(report):
    return [(warning["site"].partition(":")[0], warning["warning"]) for warning in report["warnings"]]


def sheet(text):
    assert text.startswith("\ufeff")
    return list(csv.DictReader(io.StringIO(text[1:])))


def workbook(file):
    header, *rows = openpyxl.load_workbook(file).active
    return [{name.value: cell for name, cell in zip(header, row, strict=True)} for row in rows]


@pytest.mark.parametrize("since", [[], ["--since", "7d"], ["--since", "2020-01-31"]])
def test_three_changes_and_two_warnings(warcmill, since):
    report = warcmill("changes", *since, "--json").json
    assert prices(report) == PRICES
    assert warned(report) == [("down.test", "unreadable"), ("new.test", "redesigned")]
    assert [change["url"].rpartition("/")[2] for change in report["changes"]] == ["whisk", "kettle", ""]


def test_since_a_moment_between_the_crawls_and_one_after(warcmill):
    between = warcmill("changes", "--json").json["since"]
    assert prices(warcmill("changes", "--since", between, "--json").json) == PRICES
    later = warcmill("changes", "--since", datetime.now(UTC).isoformat(), "--json").json
    assert (later["changes"], later["pages"], warned(later)) == ([], 0, [("down.test", "unreadable")])


def test_changes_for_people_and_for_spreadsheets(warcmill):
    shown = warcmill("changes").out
    assert shown.startswith("3 changes and 2 warnings since")
    assert "Copper Kettle 1.7 L: price 34.50 → 29.90 EUR" in shown
    assert "could not be read: HTTP 503" in shown
    rows = sheet(warcmill("changes", "--csv").out)
    assert [row["change"] for row in rows] == ["unreadable", "redesigned", "changed", "changed", "changed"]
    assert [(row["name"], row["old"], row["new"]) for row in rows[2:]] == PRICES
    assert prices(warcmill("changes", "--domain", "plain.test", "--json").json) == PRICES[2:]


def test_changes_as_a_file(warcmill, tmp_path):
    shown = warcmill("changes", tmp_path / "changes.xlsx").out
    assert "changes.xlsx" in shown and "HTTP 503" in shown and "Kettle" not in shown
    rows = workbook(tmp_path / "changes.xlsx")
    assert [row["new"].value for row in rows] == [None, None, 8, 29.9, 17.5]
    assert all(isinstance(row["time"].value, datetime) for row in rows)
    assert "--overwrite" in warcmill("changes", tmp_path / "changes.xlsx").err
    assert warcmill("changes", tmp_path / "changes.xlsx", "--overwrite", "--domain", "odd.test").status == 0
    assert workbook(tmp_path / "changes.xlsx") == []
    warcmill("changes", tmp_path / "changes.csv")
    assert (tmp_path / "changes.csv").read_text(encoding="utf-8") == warcmill("changes", "--csv").out


def test_a_workbook_keeps_codes_and_holds_no_formula(warcmill, tmp_path, monkeypatch):
    warcmill("export", tmp_path / "items.xlsx", "--items", "--domain", "odd.test")
    [row] = workbook(tmp_path / "items.xlsx")
    assert (row["name"].value[:10], row["name"].data_type, row["sku"].value) == ("=HYPERLINK", "s", "007")
    monkeypatch.setattr(sheets, "MAX_ROWS", 2)
    assert "or CSV" in warcmill("export", tmp_path / "long.xlsx", "--items").err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["crawl", "items.xlsx"]


def test_sheets_keep_the_invisible_letters_of_words_and_escape_controls():
    rows = [{"name": name} for name in ("می\u200cخواهم", "soft\xadly", "\x1b[2J", "\u200b=1+1")]
    sheets.write_workbook(book := io.BytesIO(), "items", ["name"], rows)
    kept = ["می\u200cخواهم", "soft\xadly", "\\x1b[2J"]
    assert [row["name"].value for row in workbook(book)] == [*kept, "\u200b=1+1"]
    assert [row["name"] for row in sheet("".join(sheets.sheet_lines(["name"], rows)))] == [*kept, "'\u200b=1+1"]


def test_days_with_the_same_hours_are_named_together():
    week = {day: ["09:00-17:00"] for day in ("monday", "tuesday", "wednesday", "friday")} | {"sunday": []}
    assert readable(week) == "monday-wednesday: 09:00-17:00; friday: 09:00-17:00; sunday: closed"


def test_a_first_crawl_has_no_changes(two_crawls, warcmill, folder):
    shutil.rmtree(folder)
    shutil.copytree(two_crawls.first, folder)
    result = warcmill("changes")
    assert result.out.startswith("0 changes and 0 warnings.") and "--recrawl" in result.out
    assert "Extracting" in result.err
    assert warcmill("changes", "--since", "7d", "--json").json["changes"] == []


def test_a_large_backlog_is_named_with_its_command(warcmill, folder, monkeypatch):
    monkeypatch.setattr(auto_extract, "MAX_VISITS", 1)
    result = warcmill("changes", "--set", "extract.automatic=false", "--json")
    assert "out of date" in result.err and "warcmill extract --dir" in result.err
    assert result.json["unextracted"] and prices(result.json) == PRICES
    shutil.rmtree(folder / "items")
    result = warcmill("changes")
    assert (result.status, result.out) == (1, "") and "warcmill extract --dir" in result.err


def test_a_csv_file_to_double_click(warcmill, tmp_path):
    report = warcmill("export", tmp_path / "items.csv", "--items", "--json").json
    text = (tmp_path / "items.csv").read_text(encoding="utf-8")
    rows = sheet(text)
    assert (report["items"], report["withheld"]) == (len(rows), 1)
    assert list(rows[0])[:4] == ["type", "name", "price", "currency"]
    assert [row["price"] for row in rows if "marked" in row["url"] and "Kettle" in row["name"]] == ["29.90"] * 2
    assert ",29.90," in text and "\x1b" not in text
    assert len([row for row in rows if "down.test" in row["url"]]) == 6, "what was last read still holds"
    [odd] = [row for row in rows if "odd.test" in row["url"]]
    assert (odd["name"][:11], odd["name"][-5:], odd["sku"]) == ("'=HYPERLINK", "Crème", "007")
    assert odd["last_seen"] >= odd["time"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["crawl", "items.csv"]
    assert warcmill("export", tmp_path / "items.csv", "--items").status == 2
    assert warcmill("export", tmp_path / "items.csv", "--items", "--overwrite").status == 0


def test_filters_and_the_other_formats(warcmill, tmp_path):
    warcmill("export", tmp_path / "a.jsonl", "--items", "--domain", "plain.test", "--all-captures", "--type", "Product")
    rows = [json.loads(line) for line in (tmp_path / "a.jsonl").read_text().splitlines()]
    assert len(rows) == 12
    assert [row["price"] for row in rows if "Scales" in row["name"]] == ["19.95", "17.50"]
    assert rows[0]["methods"]["price"] and rows[0]["capture_file"].endswith(".warc.gz")
    warcmill("export", tmp_path / "out", "--items", "--domain", "odd.test", "--include", "noarchive")
    assert pq.read_table(tmp_path / "out/items.parquet")["sku"].to_pylist() == ["007", "008"]


def test_an_opt_out_hides_a_site(warcmill, tmp_path):
    assert warcmill("optout", "add", "marked.test").status == 0
    warcmill("export", tmp_path / "a.csv", "--items")
    assert "marked.test" not in (tmp_path / "a.csv").read_text(encoding="utf-8")
    assert prices(warcmill("changes", "--json").json) == PRICES[2:]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["export", "a.ods", "--items"], ".xlsx, .csv, .jsonl or .parquet"),
        (["export", "changes.xlsx"], "warcmill changes OUT"),
        (["changes", "shop.example"], "--domain"),
        (["changes", "a.parquet"], ".xlsx, .csv or .jsonl"),
        (["export", "a.csv", "--items", "--format", "jsonl"], "no name for --format jsonl"),
        (["export", "a.csv", "--items", "--type", "produkt"], "The crawl has these: product"),
        (["export", "a.csv", "--items", "--licensed"], "for text"),
        (["export", "a.csv"], "Add --items"),
        (["changes", "--since", "01/02/2027"], "Write 2027-01-31"),
        (["changes", "--csv", "--json"], "not both"),
        (["extract", "--rules", "missing.toml"], "missing.toml"),
        (["extract", "--rules", "/dev/null"], "has no [[rule]]"),
        (["extract", "--set", "extract.plugins=nowhere:nothing"], "nowhere:nothing"),
    ],
)
def test_wrong_usage_is_explained_and_changes_nothing(warcmill, folder, tmp_path, monkeypatch, words, message):
    monkeypatch.chdir(tmp_path)
    settings = (folder / "settings.json").read_text()
    result = warcmill(*words)
    assert result.status == 2 and message in result.err
    assert [path.name for path in tmp_path.iterdir()] == ["crawl"]
    assert (folder / "settings.json").read_text() == settings


def test_sql_has_items_with_groups_across_sites(warcmill):
    columns = "min(name) AS name, count(DISTINCT host) AS hosts, min(price) AS least"
    rows = warcmill("sql", f"SELECT {columns} FROM items WHERE latest GROUP BY group_id", "--json").json
    assert [row for row in rows if "Kettle" in row["name"]] == [
        {"name": "Copper Kettle 1.7 L", "hosts": 4, "least": 29.9}
    ]
    [row] = warcmill("sql", "SELECT count(DISTINCT group_id) AS n FROM items WHERE host != 'odd.test'", "--json").json
    assert row == {"n": 6}


def test_the_dashboard_shows_filters_and_downloads(folder):
    with serving(folder) as client:
        page = client.get("/items?domain=odd.test").text
        assert "&lt;script&gt;alert" in page and "<script>alert" not in page and "Kettle" not in page
        assert len(sheet(client.get("/items?q=kettle&format=csv").content.decode())) == 5
        [line, *_] = client.get("/items?q=kettle&all_captures=true&type=product&format=jsonl").text.splitlines()
        assert "Whisk" not in client.get(f"/items?group_id={json.loads(line)['group_id']}").text
        page = client.get("/changes").text
        assert all(word in page for word in ("29.90", "17.50", "HTTP 503", "redesigned"))
        rows = sheet(client.get("/changes?since=7d&q=whisk&format=csv").content.decode())
        assert [row["new"] for row in rows if row["change"] == "changed"] == ["8.00"]
        assert len(workbook(io.BytesIO(client.get("/items?q=kettle&format=xlsx").content))) == 5
        assert client.get("/changes?since=soon").status_code == client.get("/items?format=xls").status_code == 400
        shutil.rmtree(folder / "items")
        assert all("warcmill extract" in client.get(path).text for path in ("/items", "/changes"))
