"""The formats of Common Crawl's two indexes, as bytes and tables. Nothing here opens a file.

`warcmill.indexing` writes these formats, and `warcmill.lookup` reads them.
"""
