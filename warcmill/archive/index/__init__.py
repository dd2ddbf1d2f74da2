"""The formats of Common Crawl's two indexes, as bytes and tables. Nothing here opens a file.

`warcmill.jobs.index` writes these formats, and `warcmill.archive.lookup` reads them.
"""
