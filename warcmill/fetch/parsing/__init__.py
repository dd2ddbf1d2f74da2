"""Parsing for a crawl: in a child process beside the fetch, or later in the `parse` stage."""
