import re
import subprocess
import sys
from pathlib import Path

import typer

from warcmill.cli.app import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), ROOT / "emr/README.md", ROOT / "crawldb/README.md"]


def test_help_lists_every_command():
    group = typer.main.get_command(app)
    assert sorted(group.list_commands(None)) == sorted(group.commands)


def test_help_imports_nothing_heavy():
    code = "import sys, warcmill.cli.app; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"pyspark", "pyarrow", "duckdb", "numpy", "pydantic", "boto3", "gevent"}.intersection(loaded)


def test_links_between_pages_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\(([\w./-]+)[#)]", page.read_text())]
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/**/*.md") if str(page.relative_to(ROOT)) not in readme] == []
