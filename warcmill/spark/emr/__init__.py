"""A crawl on an Amazon EMR cluster: what is staged for it, the request that starts it, and looking after it."""
