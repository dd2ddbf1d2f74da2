"""The `dedup` stage's work on one partition of the CrawlDB: marks on URLs, and verdicts on hosts.

The arithmetic is in `warcmill.dedup`, and warcmill/jobs/dedup.py joins the steps up.
"""
