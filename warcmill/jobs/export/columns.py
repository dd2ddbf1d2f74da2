"""The columns of an exported corpus, with their meanings for the data card."""

import pyarrow as pa

_TEXT = pa.string()
COLUMNS = {
    "id": (_TEXT, "The WARC-Record-ID of the response"),
    "text": (_TEXT, "The page's text, one line for each paragraph"),
    "url": (_TEXT, "The normalised URL"),
    "date": (_TEXT, "When this content was captured"),
    "last_seen": (_TEXT, "When the URL was last requested, which is later than `date` after a revisit"),
    "title": (_TEXT, "The page's title"),
    "domain": (_TEXT, "The registered domain"),
    "language": (_TEXT, "The main language, in ISO 639-3"),
    "language_share": (pa.float64(), "From 0 to 1: how much of the text is in that language, by a sample"),
    "topic": (pa.float64(), "From 0 to 1, in a focused crawl"),
    "duplicate_cluster": (_TEXT, "The URL that stands for this page and its duplicates"),
    "duplicate_kind": (_TEXT, "exact, near, canonical, redirect or soft_404; null for a page that stands for itself"),
    "licence": (_TEXT, "The Creative Commons licence that the page claims, such as CC-BY-4.0"),
    "licence_url": (_TEXT, "That licence's URL"),
    "signals": (pa.list_(_TEXT), "What the site says about use, such as `tdm-reservation=1` or `ai-train=no`"),
    "truncated": (_TEXT, "Why the body was cut short, if it was"),
    "warc_filename": (_TEXT, "The WARC file, relative to the crawl"),
    "warc_record_offset": (pa.int64(), "Where the response's gzip member starts"),
    "warc_record_length": (pa.int64(), "Its length"),
}
SCHEMA = pa.schema((name, kind) for name, (kind, _) in COLUMNS.items())
