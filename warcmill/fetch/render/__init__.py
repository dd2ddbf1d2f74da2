"""Rendering inside a fetch task. Imported only by a crawl that renders."""
