"""export: its options. `targets` has each kind of export."""

from typing import Annotated, Literal

import typer

from warcmill.cli.options import Options, Overwrite, Words, argument, flag, option, repeated, spark_command
from warcmill.errors import UsageError

_TARGET = "A new folder or s3:// prefix, NAME.wacz, or the URL of an OpenSearch index. For items, a file: items.xlsx."


@spark_command
def export(
    options: Options,
    target: Annotated[str, argument("OUT", _TARGET)],
    items: Annotated[bool, flag("--items", "Write the extracted items instead of the text.")] = False,
    mirror: Annotated[bool, flag("--mirror", "Write a folder that a browser opens with no server.")] = False,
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
    """Write the pages as a corpus of text, to a search engine, as a WACZ file or a mirror; or write their items."""
    from warcmill.cli.commands.export import targets
    from warcmill.jobs.export import selection as checks
    from warcmill.jobs.export.selection import Selection
    from warcmill.urls import named_hosts

    selection = Selection(
        text=text,
        languages=checks.languages(language),
        min_language_share=min_language_share,
        domains=named_hosts(domain),
        exclude_domains=named_hosts(exclude_domain),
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
    is_search, is_copy = target.lower().startswith(("http://", "https://")), mirror or target.lower().endswith(".wacz")
    if (is_search or is_copy) and (items or form or kind or all_captures or (is_search and mirror)):
        raise UsageError(
            "A search engine, a WACZ file and a mirror take no --items, --format, --type or --all-captures."
        )
    if items:
        targets.to_items_file(
            options, target, form, selection, kind or [], all_captures=all_captures, overwrite=overwrite
        )
        return
    if (
        form == "csv"
        or form == "xlsx"
        or kind
        or all_captures
        or target.lower().endswith((".csv", ".xlsx", ".xls", ".ods"))
    ):
        raise UsageError(
            "Spreadsheets, --type and --all-captures are for items. Add --items, or use `warcmill changes OUT`."
        )
    if not links and text != "markdown":
        raise UsageError("Only Markdown has links. Add --text markdown, or leave out --no-links.")
    if is_search:
        targets.to_search_engine(options, target, selection, overwrite=overwrite)
    elif is_copy:
        targets.to_copy(options, target, selection, mirror=mirror, overwrite=overwrite)
    else:
        targets.to_corpus(options, target, form, selection, overwrite=overwrite)
