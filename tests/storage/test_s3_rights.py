"""Public buckets, and the rights that docs/guides/s3.md lists."""

import json
import os
import re
import uuid
from pathlib import Path

import boto3
import pytest
from botocore.credentials import InstanceMetadataProvider

from tests.support.crawling import InlineEngine, Stored, open_driver, run_crawl
from tests.support.flaky_proxy import FlakyProxy
from tests.support.reporting import json_of
from warcmill import Crawl
from warcmill.cli.demo import LoopbackWeb, html, links, static_site
from warcmill.config.settings import Settings
from warcmill.jobs.index import index
from warcmill.jobs.inject import inject
from warcmill.jobs.output import Output
from warcmill.jobs.run import Input, run_job
from warcmill.jobs.run.user_code import JobFile
from warcmill.storage import NotFound, StorageError, open_store

PAGE = Path(__file__).parents[2] / "docs/guides/s3.md"
NEEDED = ["s3:ListBucket", "s3:GetObject", "s3:PutObject", "s3:DeleteObject"]
STRANGER = "stranger"


@pytest.fixture(scope="module")
def web():
    with LoopbackWeb({"a.test": static_site({"/": links("/1"), "/1": html("<title>One</title>")})}) as web:
        yield web


def use_keys(monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)


def drop_keys(monkeypatch, tmp_path):
    kept = "AWS_EC2_METADATA_DISABLED", "AWS_ENDPOINT_URL"
    for name in [name for name in os.environ if name.startswith("AWS_") and name not in kept]:
        monkeypatch.delenv(name)
    for name in ("AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, str(tmp_path / "absent"))


def public_under_open(request, _body):
    """As AWS does, it refuses a stranger's signature even where none is needed."""
    signature = request.headers["Authorization"]
    if signature is not None:
        return (403, "AccessDenied") if f"={STRANGER}/" in signature else None
    if request.command not in ("GET", "HEAD") or not re.search(r"/open/|prefix=open", request.path):
        return 403, "AccessDenied"
    request.headers["Authorization"] = "AWS testing:granted"  # moto has no bucket policy for listings
    return None


@pytest.fixture(scope="module")
def published(moto_endpoint, web):
    location = f"s3://crawls/open/{uuid.uuid4().hex}"
    run_crawl(location, web, {"s3.endpoint": moto_endpoint, "auto.index": True, "collection": "c"})
    open_store(location, moto_endpoint).write("seeds/list.txt", b"http://b.test/\n")
    return location


@pytest.fixture
def proxy(moto_endpoint, monkeypatch):
    with FlakyProxy(moto_endpoint, public_under_open) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.endpoint)
        yield proxy


@pytest.fixture(params=["no keys", "a stranger's keys"])
def visitor(request, published, proxy, monkeypatch, tmp_path):
    drop_keys(monkeypatch, tmp_path)
    if request.param != "no keys":
        use_keys(monkeypatch, {"AWS_ACCESS_KEY_ID": STRANGER, "AWS_SECRET_ACCESS_KEY": "x"})
    return request.param


def test_a_public_crawl_its_archive_and_its_seeds_are_read_unsigned(published, visitor, proxy, web, tmp_path):
    crawl = Crawl(published)
    assert crawl.sql("SELECT title FROM pages WHERE url LIKE '%/1'").to_pylist() == [{"title": "One"}]
    assert crawl.get(web.url("a.test", "/1")).title == "One"
    for name in "seeds", "seeds/list.txt":
        own = open_driver(tmp_path / name.replace("/", " "), web)
        inject(own, [f"{published}/{name}"])
        assert list(Stored(own.crawl.store).urls()) == ["http://b.test/"]
    job = JobFile("job.py", "def process(record):\n    yield record.url")
    given = Input(files=[f"{published}/crawl-data/c/warc.paths.gz"])
    settings = Settings(s3={"endpoint": proxy.endpoint})
    report = run_job(InlineEngine(), settings, job, given, Output(open_store(str(tmp_path / "out")), "jsonl"))
    assert report["records"] == 2
    signed = [path for _, path, headers in proxy.requests if f"={STRANGER}/" in headers.get("Authorization", "")]
    assert len(signed) == (0 if visitor == "no keys" else 1)


def test_what_is_not_public_is_explained_by_the_credentials(published, visitor):
    words = "no AWS credentials" if visitor == "no keys" else "permission denied"
    with pytest.raises(NotFound):
        open_store(published).read("absent")
    with pytest.raises(StorageError, match=words):
        open_store(published).write("new", b"")
    with pytest.raises(StorageError, match=words):
        open_store("s3://crawls/private").list("")


def test_credentials_are_looked_for_once_and_again_only_when_needed(published, proxy, monkeypatch, tmp_path):
    drop_keys(monkeypatch, tmp_path)
    looks = []
    monkeypatch.setattr(InstanceMetadataProvider, "load", lambda _: looks.append(1))
    for _ in range(2):
        assert Crawl(published).sql("SELECT count(*) AS n FROM urls").to_pylist() == [{"n": 2}]
    assert len(looks) == 1

    private = open_store(f"s3://crawls/{uuid.uuid4().hex}")
    with pytest.raises(StorageError, match="no AWS credentials"):
        private.list("")
    role = boto3.Session("testing", "testing-secret").get_credentials()
    monkeypatch.setattr(InstanceMetadataProvider, "load", lambda _: role)
    assert private.create("k", b"")


def policy_of_the_docs(bucket, only=None):
    policy = json.loads(re.search(r"```json\n(.*?)```", PAGE.read_text(), re.DOTALL)[1].replace("my-bucket", bucket))
    for statement in policy["Statement"]:
        statement["Action"] = [action for action in statement["Action"] if only is None or action in only]
    policy["Statement"] = [statement for statement in policy["Statement"] if statement["Action"]]
    return policy


@pytest.fixture
def bucket(minio, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", minio.endpoint)
    return minio.make_bucket()


@pytest.mark.cluster
def test_four_rights_are_enough_to_crawl_and_two_to_read(minio, bucket, web, monkeypatch):
    location = f"s3://{bucket}/crawl"
    use_keys(monkeypatch, minio.keys_for(policy_of_the_docs(bucket, NEEDED)))
    store = run_crawl(location, web).store
    index(open_driver(location, web))
    store.write("large", bytes(9 << 20))
    store.compose("larger", ["large", "large"])

    use_keys(monkeypatch, minio.keys_for(policy_of_the_docs(bucket, NEEDED[:2])))
    assert json_of("sql", "SELECT count(*) AS n FROM urls", "--dir", location) == [{"n": 2}]
    for command in ["stats"], ["status"], ["validate"], ["explain", web.url("a.test")], ["audit", "a.test"]:
        assert json_of(*command, "--dir", location)
    assert Crawl(location).get(web.url("a.test", "/1")).title == "One"


@pytest.mark.cluster
@pytest.mark.parametrize("lacking", NEEDED)
def test_a_lacking_right_is_named_before_any_page_is_fetched(minio, bucket, web, monkeypatch, lacking):
    use_keys(monkeypatch, minio.keys_for(policy_of_the_docs(bucket, set(NEEDED) - {lacking})))
    web.log.clear()
    with pytest.raises(StorageError, match=f"{lacking}\\b"):
        run_crawl(f"s3://{bucket}/crawl", web)
    assert web.log == []


@pytest.mark.cluster
def test_the_whole_policy_also_sweeps(minio, bucket, monkeypatch):
    boto3.Session().client("s3").create_multipart_upload(Bucket=bucket, Key="crawl/unfinished")
    store = open_store(f"s3://{bucket}/crawl")
    for only, swept in (NEEDED, 0), (None, 1):
        use_keys(monkeypatch, minio.keys_for(policy_of_the_docs(bucket, only)))
        assert store.sweep(-60) == swept


@pytest.mark.cluster
def test_a_bucket_that_minio_makes_public(minio, bucket, web, monkeypatch, tmp_path):
    location = f"s3://{bucket}/crawl"
    run_crawl(location, web)
    policy = policy_of_the_docs(bucket, NEEDED[:2])
    policy["Statement"] = [statement | {"Principal": "*"} for statement in policy["Statement"]]
    boto3.Session().client("s3").put_bucket_policy(Bucket=bucket, Policy=json.dumps(policy))
    drop_keys(monkeypatch, tmp_path)
    for keys in {}, {"AWS_ACCESS_KEY_ID": STRANGER, "AWS_SECRET_ACCESS_KEY": "of-another-server"}:
        use_keys(monkeypatch, keys)
        assert Crawl(location).sql("SELECT count(*) AS n FROM urls").to_pylist() == [{"n": 2}]
