"""One HTTP server over a crawl: the dashboard, its API, the CDX API and replay."""
