"""One task's part of `updatedb`, and of every other job that changes a table."""
