"""What all benchmarks share on the command line: their options, and their results as Markdown and JSON."""

import argparse
import json
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

Row = dict[str, Any]

ROOT = Path(__file__).resolve().parent.parent
TOOLS = ROOT / ".tools"
WARCMILL = [sys.executable, "-m", "warcmill"]


def add_common_options(parser: argparse.ArgumentParser) -> None:
    cache = Path(tempfile.gettempdir()) / "warcmill-benchmarks"
    parser.add_argument("--prepare", action="store_true", help="build and cache the inputs, and measure nothing")
    parser.add_argument("--cache", type=Path, default=cache, help="where inputs are kept (default: %(default)s)")
    parser.add_argument("--json", type=Path, default=TOOLS / "benchmarks.jsonl", help="results are appended here")


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def publish(args: argparse.Namespace, title: str, rows: Sequence[Row], versions: Sequence[str] = ()) -> None:
    setting = _machine() | {"versions": [*_versions(), *versions], "command": " ".join(sys.orig_argv[1:])}
    print(f"\n### {title}\n\n{markdown(rows)}\n")
    print("{cores} cores of {processor}, {memory_gib} GiB, {system}.".format(**setting), end=" ")
    print(", ".join(setting["versions"]) + ".", flush=True)
    args.json.parent.mkdir(parents=True, exist_ok=True)
    with args.json.open("a") as file:
        print(json.dumps({"title": title, "time": round(time.time()), **setting, "rows": rows}), file=file)


def markdown(rows: Sequence[Mapping[str, Any]]) -> str:
    columns = list(dict.fromkeys(name for row in rows for name in row))
    lines = [columns, ["---"] * len(columns), *([_cell(row.get(name)) for name in columns] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def first_line(*command: str) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout.split("\n")[0]


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 100 else f"{value:.{1 if value >= 10 else 2}f}"
    return f"{value:,}" if isinstance(value, int) else value or ""


def _machine() -> Row:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {
        "processor": model[1] if model else platform.machine(),
        "cores": len(os.sched_getaffinity(0)),
        "memory_gib": round(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30),
        "system": f"Linux {platform.release()}",
    }


def _versions() -> list[str]:
    from warcmill.spark.java import find_java

    described = subprocess.run(["git", "-C", ROOT, "describe", "--always", "--dirty"], capture_output=True, text=True)
    return [
        f"warcmill {version('warcmill')} {described.stdout}".strip(),
        f"Python {platform.python_version()}",
        first_line(str(find_java().program), "--version"),
        *(f"{name} {version(name)}" for name in ("pyspark", "pyarrow", "duckdb")),
    ]
