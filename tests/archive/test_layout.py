import gzip

from warcmill.archive import SUBSETS, file_key, file_name, paths_files
from warcmill.archive.layout import split_key


def test_names():
    name = file_name("1715971057216.39", 0, 86_461.9, 7)
    assert name == "WARCMILL-1715971057216-39-19700101000000-19700102000101-00007"
    assert file_key("c", "1.0", "wet", "N") == "crawl-data/c/segments/1.0/wet/N.warc.wet.gz"
    assert [split_key(file_key("c", "1.0", subset, name)) for subset in SUBSETS] == [(s, name) for s in SUBSETS]


def test_files_are_sorted_and_hold_only_the_collections_files():
    keys = [
        file_key("c", "2.0", "warc", "B"),
        file_key("c", "1.0", "warc", "A"),
        file_key("c", "1.0", "crawldiagnostics", "A"),
        file_key("other", "3.0", "warc", "C"),
        file_key("c", "4.0", "warc", "D") + ".tmp",
        "crawl-data/c/warc.paths.gz",
    ]
    files = paths_files("c", keys)
    assert files == paths_files("c", reversed(keys))
    assert {key: gzip.decompress(data).decode().splitlines() for key, data in files.items()} == {
        "crawl-data/c/segment.paths.gz": ["crawl-data/c/segments/1.0/", "crawl-data/c/segments/2.0/"],
        "crawl-data/c/warc.paths.gz": [keys[1], keys[0]],
        "crawl-data/c/non200responses.paths.gz": [keys[2]],
        **{f"crawl-data/c/{subset}.paths.gz": [] for subset in ("wat", "wet", "robotstxt")},
    }
