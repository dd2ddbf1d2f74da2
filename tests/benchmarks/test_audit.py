import gzip
from collections import Counter

from benchmarks.web.audit import archive_faults, format_faults, pages_served, parse_log, politeness

LOG = """\
10.100 0.100 http a.test 200 /robots.txt
11.200 0.100 http a.test 200 /
11.900 0.100 http a.test 404 /private/1.html
11.000 0.100 https b.test 200 /x.html
13.000 0.100 https b.test 200 /x.html
"""


def test_the_delay_runs_from_the_end_of_a_response_to_the_start_of_the_next():
    assert politeness(parse_log(LOG), 1) == {"too soon": 1, "forbidden": 1, "before robots.txt": 1}


def test_only_pages_that_were_served_count():
    assert pages_served(parse_log(LOG)) == {"http://a.test/": 1, "https://b.test/x.html": 2}


def test_missing_and_doubled_records_are_found(tmp_path):
    record = (
        b"WARC/1.1\r\nWARC-Type: response\r\nWARC-Target-URI: http://a.test/\r\nContent-Length: 2\r\n\r\nhi\r\n\r\n"
    )
    file = tmp_path / "crawl-data/main/segments/1/warc/one.warc.gz"
    file.parent.mkdir(parents=True)
    file.write_bytes(gzip.compress(record) * 2)
    faults = archive_faults(tmp_path, Counter(["http://a.test/", "http://b.test/"]))
    assert (faults["warc missing"], faults["warc twice"], faults["wet missing"]) == (1, 1, 2)


def test_a_peers_warc_may_be_uncompressed_and_have_urls_in_brackets(tmp_path):
    record = b"WARC/1.0\r\nWARC-Type: %s\r\nWARC-Target-URI: <http://%s.test/>\r\nContent-Length: 2\r\n\r\nhi\r\n\r\n"
    file = tmp_path / "crawl.warc"
    file.write_bytes(record % (b"request", b"a") + record % (b"response", b"a") + record % (b"request", b"b"))
    served = Counter(["http://a.test/", "http://b.test/"])
    assert format_faults("warc", [file], served) == {"warc missing": 1, "warc twice": 0}
