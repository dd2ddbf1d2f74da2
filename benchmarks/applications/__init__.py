"""Real web applications, crawled with only nofollow lifted: how soon the pages that matter have been fetched."""
