"""Pages as Chromium shows them. The browser has no network: whoever calls it answers each of its requests."""
