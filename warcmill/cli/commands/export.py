"""export: the pages' text as a corpus, or their items as one file."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from warcmill.cli.options import Options, Overwrite, Report, Words, argument, flag, option, repeated, spark_command
from warcmill.cli.output import counted, say, show_warning
from warcmill.errors import UsageError

if TYPE_CHECKING:
    from warcmill.jobs.export.selection import Selection


@spark_command
def export(
    options: Options,
    target: Annotated[str, argument("OUT", "A new folder or s3:// prefix. For items, a file: items.xlsx.")],
    items: Annotated[bool, flag("--items", "Write the extracted items instead of the text.")] = False,
    form: Annotated[
        Literal["parquet", "jsonl", "csv", "xlsx"] | None,
        typer.Option("--format", help="csv and xlsx are for items. Default: from OUT's extension, or parquet."),
    ] = None,
    kind: Annotated[Words, repeated("TYPE", "Only items of this type, such as product.", "--type")] = None,
    all_captures: Annotated[bool, flag("--all-captures", "Items of every capture, not only the latest.")] = False,
    text: Annotated[
        Literal["main", "markdown", "thorough", "full"],
        typer.Option(
            help="Main content as plain text, as Markdown, or checked by other extractors; or all visible text."
        ),
    ] = "main",
    links: Annotated[bool, typer.Option(help="In Markdown, keep links (default) or only their text.")] = True,
    chunk: Annotated[
        int | None,
        option("SIZE", "Split at headings, into rows of at most SIZE characters, or tokens with --tokenizer.", min=16),
    ] = None,
    language: Annotated[Words, repeated("CODE", "Only this language, such as en or eng.")] = None,
    min_language_share: Annotated[
        float, option("SHARE", "Only texts with at least this share in one language, such as 0.8.", min=0, max=1)
    ] = 0.0,
    domain: Annotated[Words, repeated("HOST", "Only this host and its subdomains.")] = None,
    exclude_domain: Annotated[Words, repeated("HOST", "Leave out this host and its subdomains.")] = None,
    include_url: Annotated[Words, repeated("GLOB", "Only pages that match, such as '/docs/*'.")] = None,
    exclude_url: Annotated[Words, repeated("GLOB", "Leave out pages that match, such as '*/tag/*'.")] = None,
    min_topic: Annotated[float | None, option("SCORE", "The lowest topic score to keep.", min=0, max=1)] = None,
    duplicates: Annotated[bool, typer.Option(help="Keep (default) or drop duplicates and near-duplicates.")] = True,
    licensed: Annotated[bool, flag("--licensed", "Only pages with a Creative Commons licence.")] = False,
    min_length: Annotated[int, option("N", "Only texts of at least N characters.", min=0)] = 1,
    quality: Annotated[
        Literal["gopher", "fineweb"] | None,
        typer.Option(help="Drop the English texts that break these quality rules, and add the signals as columns."),
    ] = None,
    quality_signals: Annotated[bool, flag("--quality-signals", "Add the quality signals as columns.")] = False,
    exclude_signal: Annotated[
        Words, repeated("SIGNAL", "Drop pages with ai-train=no or tdm-reservation=1, say.")
    ] = None,
    for_ai_training: Annotated[
        bool, flag("--for-ai-training", "Drop pages whose sites forbid AI training, by signal or in robots.txt.")
    ] = False,
    include: Annotated[Words, repeated("WHAT", "Also take opted_out, noindex, noarchive or noai pages.")] = None,
    mask_pii: Annotated[bool, flag("--mask-pii", "Mask e-mail addresses, phone numbers and public IPs.")] = False,
    tokenizer: Annotated[
        str | None, option("NAME", "Count tokens with this tokenizer.json, or this model on the Hugging Face Hub.")
    ] = None,
    since: Annotated[
        str | None,
        option("WHEN", "Only what is new or changed since an earlier export's folder, or a time such as 30d."),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write the pages' text as a corpus with a data card, or their items as one file."""
    from warcmill.cli.progress import Terminal
    from warcmill.jobs.driver import Driver
    from warcmill.jobs.export import export
    from warcmill.jobs.export import selection as checks
    from warcmill.jobs.export.selection import Selection
    from warcmill.jobs.output import Output
    from warcmill.spark.master import open_engine
    from warcmill.storage import open_store

    selection = Selection(
        text=text,
        languages=checks.languages(language),
        min_language_share=min_language_share,
        domains=checks.hosts(domain),
        exclude_domains=checks.hosts(exclude_domain),
        min_topic=min_topic,
        duplicates=duplicates,
        licensed=licensed,
        min_length=min_length,
        exclude_signals=checks.signals(exclude_signal),
        include=checks.inclusions(include),
        for_ai_training=for_ai_training,
        include_urls=checks.globs(include_url, "--include-url"),
        exclude_urls=checks.globs(exclude_url, "--exclude-url"),
        quality=quality,
        quality_signals=quality_signals,
        links=links,
        chunk=chunk or 0,
        mask_pii=mask_pii,
        tokenizer=tokenizer,
        since=since,
    )
    if items:
        _export_items(options, target, form, selection, kind or [], all_captures=all_captures, overwrite=overwrite)
        return
    if form in ("csv", "xlsx") or kind or all_captures or target.lower().endswith((".csv", ".xlsx", ".xls", ".ods")):
        raise UsageError(
            "Spreadsheets, --type and --all-captures are for items. Add --items, or use `warcmill changes OUT`."
        )
    if not links and text != "markdown":
        raise UsageError("Only Markdown has links. Add --text markdown, or leave out --no-links.")
    crawl = options.open()
    is_lines = target.lower().rstrip("/").endswith((".jsonl", ".jsonl.gz"))
    output = Output(open_store(target, crawl.settings.s3.endpoint), form or ("jsonl" if is_lines else "parquet"))
    terminal = Terminal()
    with open_engine(crawl.settings, output.store, terminal.warning) as engine, terminal:
        terminal.stage("export")
        report = export(Driver(crawl, engine, terminal), output, selection, overwrite=overwrite)
    if report["unjudged"]:
        show_warning(
            f"--quality has rules only for English, so it kept {counted(report['unjudged'], 'document')} in other "
            "languages unchecked. To leave those out, add --language en."
        )
    if not report["documents"] and "unchanged" not in report["dropped"]:
        show_warning("No page was left to export, so there is no data folder. `warcmill stats` shows what was crawled.")
    options.show(report, _show)


def _show(report: Report) -> None:
    from warcmill.jobs.export.card import remarks
    from warcmill.jobs.export.selection import REASONS

    say(f"Exported {report['documents']:,} of {counted(report['pages'], 'page')} to {report['output']}/data.")
    for remark in remarks(report):
        say(remark)
    if report["dropped"]:
        say("Left out:")
    for reason, number in report["dropped"].items():
        say(f"{number:>10,}  {REASONS[reason]}")
    say(f"The data card is {report['output']}/README.md.")


def _export_items(
    options: Options,
    target: str,
    form: str | None,
    selection: "Selection",
    types: list[str],
    *,
    all_captures: bool,
    overwrite: bool,
) -> None:
    from warcmill.cli.auto_extract import catch_up
    from warcmill.jobs.export.selection import RESPECTED, Selection
    from warcmill.reports.items.export import export_items, items_file
    from warcmill.reports.items.selection import ItemFilter

    if replace(selection, domains=(), exclude_domains=(), include=()) != Selection(languages=[], exclude_signals=[]):
        raise UsageError(
            "That filter is for text. Items take --type, --all-captures, --domain, --exclude-domain and --include."
        )
    crawl = options.open()
    file = items_file(target, form, crawl.settings.s3.endpoint, overwrite=overwrite)
    waiting = catch_up(crawl, options.folder)
    types = [name.strip().lower() for word in types for name in word.split(",")]
    wanted = ItemFilter(types, selection.domains, selection.exclude_domains, all_captures, include=selection.include)
    report = export_items(crawl, wanted, file) | {"unextracted": waiting}
    wrote = f"Wrote {counted(report['items'], 'item')} to {report['output']}."
    left = f"Left out at their sites' wish: {report['withheld']:,}. See --include, which takes {', '.join(RESPECTED)}."
    options.tell(report, wrote, left if report["withheld"] else "")
