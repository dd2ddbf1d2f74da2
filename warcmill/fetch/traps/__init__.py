"""Learns a site's traps while it is crawled: the URL parts, twin origins and URL patterns that give nothing new."""
