"""One task's part of `inject` and `db import`: seeds and Nutch's records become changes to the CrawlDB."""
