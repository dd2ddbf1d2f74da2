import os
import threading
import traceback
import uuid

import boto3
import pytest

from tests.support.flaky_proxy import FlakyProxy
from tests.support.minio import free_port
from warcmill.storage import NotFound, StorageError, open_store
from warcmill.storage.s3 import S3Store

MIB = 1 << 20


@pytest.fixture
def proxy(endpoint):
    with FlakyProxy(endpoint) as proxy:
        yield proxy


@pytest.fixture
def store(proxy):
    return open_store(f"s3://crawls/{uuid.uuid4().hex}", proxy.endpoint)


@pytest.mark.parametrize("fault", [(503, "SlowDown"), (500, "InternalError"), "hang up", "lose answer"], ids=str)
def test_passing_faults_are_ridden_out(store, proxy, fault):
    for act, result in [
        (lambda: store.create("k", b"value"), True),
        (lambda: store.create("k", b"value"), False),
        (lambda: store.read("k"), b"value"),
        (lambda: store.delete(["k"]), None),
        (lambda: store.list(""), []),
    ]:
        proxy.spoil(fault, times=2)
        assert act() == result
        assert not proxy.faults


def test_a_conflict_between_conditional_writes_is_tried_again(store, proxy):
    proxy.spoil((409, "ConditionalRequestConflict"))
    assert store.create("k", b"value")


def test_a_cut_body_is_read_again(store, proxy):
    store.write("k", b"value" * 1000)
    proxy.spoil("cut body", times=2)
    assert store.read("k") == b"value" * 1000
    proxy.spoil("cut body")
    assert len(store.list("")) == 1


@pytest.mark.cluster
def test_an_upload_whose_last_answer_is_lost_has_succeeded(minio):
    with FlakyProxy(minio.endpoint) as proxy:
        store = open_store(f"s3://{minio.make_bucket()}", proxy.endpoint)
        with store.writer("k") as sink:
            sink.write(bytes(8 * MIB))
            proxy.spoil("lose answer", when="uploadId")
        assert not proxy.faults
        assert store.read("k") == bytes(8 * MIB)


def test_a_swallowed_write_error_does_not_publish_a_gap(store, proxy):
    with pytest.raises(StorageError, match="permission"), store.writer("k") as sink:
        proxy.spoil((403, "AccessDenied"), when="partNumber")
        with pytest.raises(StorageError):
            sink.write(bytes(9 * MIB))
    assert not store.exists("k")


@pytest.mark.parametrize(
    ("fault", "words", "retried"),
    [
        ((503, "SlowDown"), "slow down", True),
        ((502, "BadGateway"), "keeps failing", True),
        ("hang up", "does not answer", True),
        ((403, "AccessDenied"), "permission denied", True),
        ((403, "InvalidAccessKeyId"), "credentials were refused", False),
        ((400, "ExpiredToken"), "expired", False),
        ((507, "XMinioStorageFull"), "is full", False),
        ((418, "Novel"), "Novel", False),
    ],
    ids=str,
)
def test_lasting_faults_are_explained_without_credentials(moto_endpoint, fault, words, retried):
    with FlakyProxy(moto_endpoint) as proxy, pytest.raises(StorageError, match=words) as caught:
        proxy.spoil(fault, times=1000)
        S3Store("crawls", "p", proxy.endpoint, patience=0.2).write("k", b"v")
    assert "s3://crawls/p/k" in str(caught.value)
    assert os.environ["AWS_ACCESS_KEY_ID"] + "/" not in "".join(traceback.format_exception(caught.value))
    assert len(proxy.requests) in (range(2, 8) if retried else [1])


def test_a_write_that_is_denied_only_for_a_moment_succeeds(store, proxy):
    proxy.spoil((403, "AccessDenied"), times=3)
    store.write("k", b"v")
    assert not proxy.faults and store.read("k") == b"v"


def test_a_missing_bucket_is_not_a_missing_file(endpoint):
    store = open_store("s3://no-such-bucket/p", endpoint)
    for act in (store.read, store.exists, store.list, store.open, lambda _: store.arrow_filesystem()):
        with pytest.raises(StorageError, match="no such bucket") as caught:
            act("k")
        assert not isinstance(caught.value, NotFound)


@pytest.mark.cluster
def test_a_wrong_secret_is_named(minio, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "mistyped")
    with pytest.raises(StorageError, match="credentials were refused"):
        open_store("s3://crawls", minio.endpoint).exists("k")


def test_an_endpoint_where_nothing_listens_is_named():
    endpoint = f"http://127.0.0.1:{free_port()}"
    with pytest.raises(StorageError, match=f"{endpoint} does not answer"):
        S3Store("crawls", "", endpoint, patience=0).read("k")


@pytest.mark.cluster
def test_an_upload_outlasts_a_restart_of_the_server(minio):
    store = open_store(f"s3://{minio.make_bucket()}", minio.endpoint)
    restart = threading.Timer(0.5, minio.start)
    with store.writer("k") as sink:
        sink.write(bytes(9 * MIB))
        minio.stop()
        restart.start()
    restart.join()
    assert store.read("k") == bytes(9 * MIB)


def test_large_sources_are_composed_inside_the_server(store, proxy):
    store.write("part", bytes(8 * MIB + 5))
    store.write("next", bytes(16 * MIB - 5))
    proxy.requests.clear()
    store.compose("whole", ["part", "next"])
    ranges = {headers["Range"] for method, _, headers in proxy.requests if method == "GET"}
    assert ranges == {"bytes=0-0", f"bytes={8 * MIB - 1}-", f"bytes=0-{8 * MIB - 6}", f"bytes={16 * MIB - 6}-"}
    assert sum("x-amz-copy-source" in headers for _, _, headers in proxy.requests) == 2
    assert store.list("")[2].size == 24 * MIB


def test_a_large_writer_sends_few_parts(store, proxy):
    proxy.requests.clear()
    with store.writer("k", large=True) as sink:
        sink.write(bytes(20 * MIB))
    assert [method for method, _, _ in proxy.requests] == ["PUT"]


def test_streaming_takes_few_requests(store, proxy):
    store.write("k", bytes(6 * MIB))
    proxy.requests.clear()
    with store.open("k") as file:
        assert sum(map(len, iter(lambda: file.read(4096), b""))) == 6 * MIB
    assert len(proxy.requests) <= 6


def test_a_reader_never_mixes_two_versions(store):
    store.write("k", b"a" * MIB)
    with store.open("k") as file, pytest.raises(StorageError, match="replaced"):
        file.read(1)
        store.write("k", b"b" * MIB)
        file.read()


def test_long_listings_and_deletes_are_paged(moto_endpoint):
    from moto.s3.models import s3_backends

    backend = s3_backends["123456789012"]["aws"]  # A thousand PUTs over HTTP would take many seconds.
    keys = [f"{number:04}/file" for number in range(1005)]
    for key in keys:
        backend.put_object("crawls", f"paged/{key}", b"")
    store = open_store("s3://crawls/paged", moto_endpoint)
    assert [entry.key for entry in store.list("")] == keys
    assert len(store.folders("")) == 1005
    store.delete(keys)
    assert store.list("") == []


def test_neighbours_and_folder_markers_are_left_alone(store, endpoint):
    client = boto3.client("s3", endpoint_url=endpoint)
    prefix = store.location.removeprefix("s3://crawls/")
    client.put_object(Bucket="crawls", Key=f"{prefix}/marker/")
    client.put_object(Bucket="crawls", Key=f"{prefix}-neighbour/file")
    client.create_multipart_upload(Bucket="crawls", Key=f"{prefix}-neighbour/upload")
    assert store.list("") == []
    assert store.sweep(0) == 0
