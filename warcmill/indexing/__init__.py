"""The `index` stage's work: adds finished segments to a collection's indexes, from the tables beside them.

No WARC file is read. The formats are in `warcmill.index`, and warcmill/jobs/index.py joins the steps up.
"""
