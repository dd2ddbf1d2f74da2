"""How alike two texts are: signatures, fingerprints and the search among them, on strings and arrays.

It knows no URL or table. `warcmill.jobs.dedup` uses it to mark a crawl's pages.
"""
