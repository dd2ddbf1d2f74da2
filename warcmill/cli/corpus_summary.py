"""What export and run print when they end."""

from typing import Any

from warcmill.cli.output import counted, out, show_json, show_warning
from warcmill.jobs.export.selection import REASONS
from warcmill.textfiles import printable


def show_export(report: dict[str, Any], *, as_json: bool) -> None:
    if not report["documents"]:
        show_warning("No page was left to export, so there is no data folder. `warcmill stats` shows what was crawled.")
    if as_json:
        show_json(report)
        return
    out.print(f"Exported {report['documents']:,} of {counted(report['pages'], 'page')} to {report['output']}/data.")
    if report["dropped"]:
        out.print("Left out:")
    for reason, number in report["dropped"].items():
        out.print(f"{number:>10,}  {REASONS[reason]}")
    out.print(f"The data card is {report['output']}/README.md.")


def show_run(report: dict[str, Any], *, as_json: bool) -> None:
    if report["failed"]:
        show_warning(f"The job failed on {counted(report['failed'], 'record')}, which gave no results. For example:")
        for error in report["errors"]:
            show_warning(error)
    if as_json:
        show_json(report)
        return
    for row in report["top"]:
        out.print(f"{row['count']:>10,}  {printable(row['key'][:200])}")
    results = [
        f"{counted(report[name], noun)} in {report['output']}/{folder}"
        for name, noun, folder in (("rows", "row", "data"), ("keys", "counted key", "counts"))
        if report[name]
    ]
    read = f"{counted(report['records'], 'record')} from {counted(report['files'], 'file')}"
    out.print(f"{read} gave {' and '.join(results) or 'no results'}.")
