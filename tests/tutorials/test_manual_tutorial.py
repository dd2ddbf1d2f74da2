from importlib.util import find_spec

import pyarrow.parquet as pq
import pytest

from tests.support.prose import GOOD_TEXT
from tests.support.tutorials import Tutorial, keep_on_loopback
from warcmill.cli.demo import LoopbackWeb, html, static_site, text

LINES = GOOD_TEXT.splitlines()
NAMES = ("install", "usage", "old", "genindex")


def manual(month):
    def page(name, news=""):
        menu = "".join(f'<a href="{to}.html">{to}</a>' for to in (*NAMES, *["new"] * month))
        example = f'<h2 id="example">Example</h2><p>{LINES[2]}<pre><code class="language-sh">boat {name}</code></pre>'
        body = f"<main><h1>{name}</h1><p>{name}: {LINES[0]} {LINES[1]} {news}{example}<p>{LINES[3]}</main>"
        return html(f"<title>{name}</title><nav>{menu}</nav>{body}<footer>Built in month {month}</footer>")

    pages = {name: page(name) for name in NAMES}
    if month:
        pages |= {"usage": page("usage", LINES[4]), "old": text("Gone", 410), "new": page("new")}
    return {"docs.test": static_site({"/3/": page("start")} | {f"/3/{name}.html": pages[name] for name in pages})}


def rows(folder):
    return [
        row | {"name": row["url"].rpartition("/")[2].removesuffix(".html")} for row in pq.read_table(folder).to_pylist()
    ]


def test_a_manual_becomes_chunks_and_next_month_only_its_changes(tmp_path):
    has_datasets = find_spec("datasets")
    env = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "cache"), "HF_DATASETS_DISABLE_PROGRESS_BARS": "1"}
    with LoopbackWeb(manual(0)) as web:
        stand_ins = {"https://docs.python.org/3/tutorial/": web.url("docs.test", "/3/")}
        tutorial = Tutorial("manual", tmp_path, stand_ins | {"--dir manual": "--dir manual --master none"}, env)
        keep_on_loopback(tmp_path / "manual", web, {"auto.index": False, "auto.dedup": False})
        tutorial.run("Crawl")
    tutorial.run("Export")
    january = rows(tmp_path / "january/data")
    assert sorted(row["name"] for row in january) == sorted(["", "install", "usage", "old"] * 2)
    [example] = (row for row in january if row["chunk_url"].endswith("/usage.html#example"))
    assert example["headings"] == ["usage", "Example"]
    assert "```sh\nboat usage\n```" in example["text"]
    loaded = tutorial.run("Load it") if has_datasets else tutorial.leave_out("Load it")

    with LoopbackWeb(manual(1), port=web.port) as again:
        keep_on_loopback(tmp_path / "manual", again, {"auto.index": False, "auto.dedup": False})
        tutorial.run("A month later")
    assert {row["name"]: row["change"] for row in rows(tmp_path / "february/data")} == {
        "usage": "changed",
        "new": "new",
    }
    assert [row["name"] for row in rows(tmp_path / "february/removed")] == ["old"]

    if not has_datasets:
        pytest.skip("warcmill's steps passed; the others need `pip install datasets`")
    assert "8 chunks" in loaded
    assert " > Example\nhttp://docs.test" in loaded
    assert "8 chunks" in tutorial.run("Apply the changes")
    assert tutorial.is_done
