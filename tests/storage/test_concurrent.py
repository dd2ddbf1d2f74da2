import threading

import pytest

from warcmill.storage import NotFound, open_store
from warcmill.storage.concurrent import MAX_REQUESTS, concurrently

REMOTE = open_store("s3://bucket/crawl", "http://127.0.0.1:1")  # never asked


def test_requests_wait_side_by_side_and_answer_in_order():
    all_waiting = threading.Barrier(MAX_REQUESTS, timeout=60)

    def request(number):
        all_waiting.wait()
        return -number

    numbers = range(2 * MAX_REQUESTS)
    assert concurrently(REMOTE, request, numbers) == [-number for number in numbers]


def test_an_error_reaches_the_caller(tmp_path):
    folder = open_store(str(tmp_path))
    folder.write("a", b"")
    for store in folder, REMOTE:
        with pytest.raises(NotFound):
            concurrently(store, folder.read, ["a", "b"])
