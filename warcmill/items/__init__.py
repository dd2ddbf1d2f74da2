"""Extracts items (products, articles, businesses) from a crawl's archive, and finds what changed between fetches."""
