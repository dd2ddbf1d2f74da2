"""The columns of an exported corpus, with their meanings for the data card."""

import pyarrow as pa

from warcmill.jobs.export.selection import Selection

Columns = dict[str, tuple[pa.DataType, str]]

_TEXT, _RATIO = pa.string(), pa.float64()
_ALWAYS: Columns = {
    "id": (_TEXT, "The WARC-Record-ID of the response"),
    "text": (_TEXT, "The page's text, or a chunk of it: Markdown, or one line for each paragraph"),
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
    "document_id": (_TEXT, "A hash of the URL, so the same in every export"),
    "content_hash": (_TEXT, "The SHA-256 of the document's whole text"),
    "page_type": (_TEXT, "The kind of page, such as article, documentation or forum, as a model judges it"),
    "author": (_TEXT, "The author that the page names"),
    "published": (_TEXT, "The day of publication that the page gives"),
}
_CHUNK: Columns = {
    "chunk": (pa.int64(), "The chunk's number in its document, from 0"),
    "chunk_id": (_TEXT, "`document_id` and that number"),
    "headings": (pa.list_(_TEXT), "The headings above the chunk, from the headline down"),
    "anchor": (_TEXT, "The id of the last of them in the page"),
    "chunk_url": (_TEXT, "The URL with that anchor as its fragment"),
}
_CHANGE: Columns = {"change": (_TEXT, "new or changed, against the earlier corpus")}
_TOKENS: Columns = {"tokens": (pa.int64(), "The number of tokens in `text`, without special tokens")}
_QUALITY: Columns = {
    "quality": (_TEXT, "The preset that the document passed; null if none judged it"),
    "words": (pa.int64(), "The number of words, without punctuation marks"),
    "mean_word_length": (_RATIO, "Their mean length in characters"),
    "alphabetic_words": (_RATIO, "The share of words and marks that have a letter"),
    "stop_words": (pa.int64(), "How many it has of: the, be, to, of, and, that, have, with"),
    "hashes_per_word": (_RATIO, "The number of # for each word or mark"),
    "ellipses_per_word": (_RATIO, "The number of ellipses for each word or mark"),
    "bullet_lines": (_RATIO, "The share of lines that start with a bullet"),
    "ellipsis_lines": (_RATIO, "The share of lines that end in an ellipsis"),
    "duplicate_paragraphs": (_RATIO, "The share of paragraphs, between empty lines, that repeat an earlier one"),
    "duplicate_paragraph_chars": (_RATIO, "Their share of the characters"),
    "duplicate_lines": (_RATIO, "The share of lines that repeat an earlier one"),
    "duplicate_line_chars": (_RATIO, "Their share of the characters"),
    **{f"top_{n}gram_chars": (_RATIO, f"The share of characters in the commonest {n}-gram") for n in range(2, 5)},
    **{f"duplicate_{n}gram_chars": (_RATIO, f"The share of characters in repeated {n}-grams") for n in range(5, 11)},
    "lorem_ipsum": (pa.bool_(), "Whether a line of three words or more has that filler"),
    "curly_bracket": (pa.bool_(), "Whether such a line has a {"),
    "few_sentences": (pa.bool_(), "Whether the prose, which is the lines that C4 keeps, has under five sentences"),
    "punctuated_prose_lines": (_RATIO, "The share of the prose's lines that end a sentence"),
    "short_prose_lines": (_RATIO, "The share of them that have at most 30 characters"),
    "duplicate_prose_chars": (_RATIO, "The share of the prose's characters in repeated lines"),
    "prose_lines_per_word": (_RATIO, "The prose's line breaks for each word or mark"),
}


def columns_of(selection: Selection) -> Columns:
    """The columns that an export with these options has."""
    return {
        **_ALWAYS,
        **(_CHUNK if selection.chunk else {}),
        **(_CHANGE if selection.since else {}),
        **(_TOKENS if selection.tokenizer else {}),
        **(_QUALITY if selection.quality or selection.quality_signals else {}),
    }


def schema_of(selection: Selection) -> pa.Schema:
    """The schema of `columns_of`."""
    return _schema(columns_of(selection))


def _schema(columns: Columns) -> pa.Schema:
    return pa.schema((name, kind) for name, (kind, _) in columns.items())


SCHEMA = _schema(_ALWAYS | _CHUNK | _CHANGE | _TOKENS | _QUALITY)  # every column that an export can have
HASHES = pa.schema(map(SCHEMA.field, ("document_id", "url", "content_hash")))
REMOVED = pa.schema(map(SCHEMA.field, ("document_id", "url")))
