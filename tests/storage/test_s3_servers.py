"""The ways in which real S3 servers differ, each played by a proxy in front of moto or MinIO."""

import base64
import hashlib
import random
import uuid
from collections import defaultdict
from urllib.parse import parse_qsl, urlsplit

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.crawling import run_crawl
from tests.support.flaky_proxy import FlakyProxy
from tests.support.reporting import warcmill
from warcmill.cli.commands.doctor import check_up
from warcmill.cli.demo import LoopbackWeb, links, static_site
from warcmill.config.settings import Settings
from warcmill.crawldb.parquet import write_table
from warcmill.storage import StorageError, open_store, s3

MIB = 1 << 20


def query(request):
    return dict(parse_qsl(urlsplit(request.path).query, keep_blank_values=True))


class R2:
    """Cloudflare's rules: parts of one size, a last part that is no larger, and no condition on a copied part."""

    def __init__(self):
        self.uploads = defaultdict(dict)

    def __call__(self, request, body):
        asked = query(request)
        if "x-amz-copy-source-if-match" in request.headers:
            return 501, "NotImplemented"
        if "partNumber" in asked:
            first, _, last = request.headers.get("x-amz-copy-source-range", f"bytes=1-{len(body)}")[6:].partition("-")
            self.uploads[asked["uploadId"]][int(asked["partNumber"])] = int(last) - int(first) + 1
        elif "uploadId" in asked and request.command == "POST":
            sizes = [size for _, size in sorted(self.uploads[asked["uploadId"]].items())]
            if len(set(sizes[:-1])) > 1 or sizes[-1] > sizes[0]:
                return 400, "InvalidPart"
        return None


def knows_only_md5(request, body):
    if any("checksum" in name.lower() or name.lower() == "x-amz-trailer" for name in request.headers):
        return 400, "InvalidArgument"
    if "delete" in query(request):
        is_right = request.headers["Content-MD5"] == base64.b64encode(hashlib.md5(body).digest()).decode()
        return None if is_right else (400, "MissingContentMD5")
    return None


def ignores_if_none_match(request, _body):
    del request.headers["If-None-Match"]


def refuses(method, parameter, refusal):
    return lambda request, _body: refusal if request.command == method and parameter in query(request) else None


@pytest.fixture
def location():
    return f"s3://crawls/{uuid.uuid4().hex}"


@pytest.fixture
def web():
    with LoopbackWeb({"a.test": static_site({"/": links("/1"), "/1": links()})}) as web:
        yield web


@pytest.fixture
def tiny_parts(monkeypatch):
    monkeypatch.setattr(s3, "_PART", 4)
    monkeypatch.setattr("moto.s3.models.S3_UPLOAD_PART_MIN_SIZE", 4)


def assert_r2_composes(endpoint, location, sizes):
    parts = {str(number): random.Random(number).randbytes(size) for number, size in enumerate(sizes)}
    direct = open_store(location, endpoint)
    for key, data in parts.items():
        direct.write(key, data)
    with FlakyProxy(endpoint, R2()) as proxy:
        open_store(location, proxy.endpoint).compose("whole", list(parts))
    assert direct.read("whole") == b"".join(parts.values())


@pytest.mark.cluster
@pytest.mark.parametrize("sizes", [[6 * MIB, 7 * MIB, 1], [3, 17 * MIB, 0, 9 * MIB], [8 * MIB, 8 * MIB]], ids=str)
def test_r2_takes_composed_files(minio_endpoint, location, sizes):
    assert_r2_composes(minio_endpoint, location, sizes)


@pytest.mark.parametrize("sizes", [[4, 4], [1, 7, 3], [3, 0, 10, 6], [5, 2, 1, 9]], ids=str)
def test_r2_takes_sources_that_end_anywhere_in_a_part(moto_endpoint, location, tiny_parts, sizes):
    assert_r2_composes(moto_endpoint, location, sizes)


@pytest.mark.cluster  # for its time
def test_r2_takes_a_file_of_more_than_a_thousand_parts(moto_endpoint, location, tiny_parts):
    data = random.Random(0).randbytes(4 * 1005)
    with FlakyProxy(moto_endpoint, R2()) as proxy:
        open_store(location, proxy.endpoint).write("long", data)
    assert open_store(location, moto_endpoint).read("long") == data


def test_a_file_of_too_many_parts_is_refused_in_our_words(moto_endpoint, location, tiny_parts, monkeypatch):
    monkeypatch.setattr(s3, "_MAX_PARTS", 3)
    store = open_store(location, moto_endpoint)
    store.write("fits", bytes(12))
    with pytest.raises(StorageError, match=r"long: .* at most .* Write it to a folder"):
        store.write("long", bytes(13))
    assert [entry.key for entry in store.list("")] == ["fits"]


def test_a_source_that_is_replaced_while_it_is_copied_is_noticed(moto_endpoint, location, tiny_parts):
    direct = open_store(location, moto_endpoint)
    direct.write("source", b"old-old-")

    def replaces(request, _body):
        if query(request).get("partNumber") == "2":
            direct.write("source", b"new-new-")

    with FlakyProxy(moto_endpoint, replaces) as proxy, pytest.raises(StorageError, match="replaced"):
        open_store(location, proxy.endpoint).compose("whole", ["source"])
    assert not direct.exists("whole")


def test_no_request_has_a_checksum_that_an_older_server_lacks(endpoint, location, monkeypatch):
    monkeypatch.setenv("AWS_REQUEST_CHECKSUM_CALCULATION", "when_supported")
    table = pa.table({"n": [1, 2]})
    with FlakyProxy(endpoint, knows_only_md5) as proxy:
        store = open_store(location, proxy.endpoint)
        store.write("large", bytes(9 * MIB))
        store.compose("copy", ["large"])
        assert store.create("small", b"x") and store.read("small") == b"x"
        write_table(store, "table", table)
        filesystem, root = store.arrow_filesystem()
        assert pq.read_table(f"{root}/table", filesystem=filesystem) == table
        store.delete(["large", "copy", "small", "table"])
        assert store.list("") == []


def test_a_server_with_no_batch_delete_gets_single_ones(moto_endpoint, location):
    with FlakyProxy(moto_endpoint, refuses("POST", "delete", (501, "NotImplemented"))) as proxy:
        store = open_store(location, proxy.endpoint)
        for key in "abc":
            store.write(key, b"")
        store.delete(["a", "c", "absent"])
        assert [entry.key for entry in store.list("")] == ["b"]


@pytest.mark.parametrize("refusal", [(403, "AccessDenied"), (501, "NotImplemented")], ids=str)
@pytest.mark.parametrize("asked", [("GET", "uploads"), ("GET", "uploadId"), ("DELETE", "uploadId")], ids=str)
def test_unfinished_uploads_stay_where_they_may_not_be_swept(moto_endpoint, location, tiny_parts, asked, refusal):
    with (
        FlakyProxy(moto_endpoint, refuses(*asked, refusal)) as proxy,
        open_store(location, moto_endpoint).writer("unfinished") as sink,
    ):
        sink.write(b"first part")
        assert open_store(location, proxy.endpoint).sweep(-60) == 0


@pytest.mark.cluster
def test_a_crawl_ends_well_where_uploads_may_not_be_listed(minio_endpoint, location, web, monkeypatch):
    with FlakyProxy(minio_endpoint, refuses("GET", "uploads", (403, "AccessDenied")), R2(), knows_only_md5) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.endpoint)
        assert run_crawl(location, web).captured() == {web.url("a.test"): 1, web.url("a.test", "/1"): 1}
        assert any(path.endswith("?uploads") for _, path, _ in proxy.requests)
        finding = check_up(Settings(), location, spark=False)["Store"]
    assert finding.status == "warning" and "lifecycle rule" in finding.mend


def test_no_crawl_is_created_on_a_server_that_ignores_if_none_match(moto_endpoint, location, web, monkeypatch):
    with FlakyProxy(moto_endpoint, ignores_if_none_match) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.endpoint)
        with pytest.raises(StorageError, match="If-None-Match"):
            run_crawl(location, web)
        doctor = warcmill("doctor", "--dir", location)
        assert doctor.status == 1 and "If-None-Match" in doctor.out
        assert open_store(location).folders("") == ["leases"] and web.log == []
        assert not open_store(location).exists("settings.json")
