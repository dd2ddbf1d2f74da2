"""One fetch task: from a fetch list to published files. Start reading at `task`, and then `fetcher`.

frontier -> scheduler -> downloader -> (render) -> parsing -> output
   ^------------------------ links on the same host -----------'
"""
