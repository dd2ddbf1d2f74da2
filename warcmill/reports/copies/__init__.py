"""Copies of the crawled sites to look at without warcmill: a WACZ file, or a mirror. One process makes them."""
