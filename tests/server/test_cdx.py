import gzip
import json
from http.client import HTTPConnection

import pytest

from tests.support.serving import serving
from warcmill.archive.lookup import Archive, Query


def found(client, path="/first-index", **parameters):
    answer = client.get(path, params={"output": "json"} | parameters)
    assert answer.status_code == 200, answer.text
    return [json.loads(line) for line in answer.text.splitlines()]


def status_of_unnormalised(client, path):
    connection = HTTPConnection(client.url.removeprefix("http://"))
    connection.request("GET", path)
    status = connection.getresponse().status
    connection.close()
    return status


def test_collinfo_names_an_endpoint_for_each_collection(client):
    assert [(one["id"], one["cdx-api"]) for one in client.get("/collinfo.json").json()] == [
        (name, f"{client.url}/{name}-index") for name in ("second", "first")
    ]


@pytest.mark.parametrize("match", ["exact", "prefix", "host", "domain"])
def test_each_match_gives_the_lines_of_the_index(client, library, match):
    url = library.url("port.test")
    entries = list(Archive(library.store).search(Query(url, match, collections=["first"])))
    assert found(client, url=url, matchType=match) == [entry.as_dict() for entry in entries]
    lines = client.get("/first-index", params={"url": url, "matchType": match}).content.splitlines()
    assert lines == [entry.line for entry in entries]


def test_fields_filters_times_and_order(client, library):
    missing = found(client, url="*.port.test", filter=["=status:404", "!url:robots"], fl="url,statuscode")
    assert missing == [{"url": library.url("port.test", "/missing"), "statuscode": "404"}]
    news = library.url("port.test", "/news")
    old, new = found(client, "/cdx", url=news)
    assert found(client, "/cdx", url=news, to=old["timestamp"]) == [old]
    assert found(client, "/cdx", url=news, **{"from": new["timestamp"]}) == [new]
    assert found(client, "/cdx", url=news, sort="reverse", limit=1) == [new]
    assert client.get("/first-index", params={"url": news, "fl": "status,redirect"}).text == "200 -\n"


def test_pages_add_up_and_end_with_400(client):
    count = client.get("/cdx", params={"url": "*.port.test", "showNumPages": "true"}).json()
    assert count == {"pages": 2, "pageSize": 5, "blocks": 2}
    paged = [line for page in (0, 1) for line in found(client, "/cdx", url="*.port.test", page=page)]
    assert sorted(map(str, paged)) == sorted(map(str, found(client, "/cdx", url="*.port.test")))
    assert client.get("/cdx?url=*.port.test&page=2").status_code == 400


def test_no_captures_is_404_with_a_message(client):
    answer = client.get("/first-index?url=nowhere.test&output=json")
    assert (answer.status_code, answer.json()) == (404, {"message": "No Captures found for: nowhere.test"})


@pytest.mark.parametrize(
    "wrong",
    [
        "url=",
        "limit=-1",
        "limit=²",
        "page=" + "9" * 5000,
        "pageSize=0",
        "from=soon",
        "fl=no",
        "output=xml",
        "filter=~url:(",
    ],
    ids=lambda text: text[:12],
)
def test_a_wrong_parameter_is_400(client, wrong):
    answer = client.get(f"/cdx?url=*.port.test&{wrong}")
    assert answer.status_code == 400 and answer.json()["message"]


def test_a_record_is_one_ranged_read(client, library):
    [line] = found(client, url=library.url("port.test", "/news"))
    path, offset, length = f"/{line['filename']}", int(line["offset"]), int(line["length"])
    whole = library.store.read(line["filename"])
    part = client.get(path, headers={"Range": f"bytes={offset}-{offset + length - 1}"})
    assert part.status_code == 206 and b"Monday" in gzip.decompress(part.content)
    assert part.headers["Content-Range"] == f"bytes {offset}-{offset + length - 1}/{len(whole)}"
    assert client.get(path).content == whole
    assert client.get(path, headers={"Range": "bytes=-7"}).content == whole[-7:]
    assert client.get(path, headers={"Range": f"bytes={len(whole)}-"}).status_code == 416
    assert line["filename"].encode() in gzip.decompress(client.get("/crawl-data/first/warc.paths.gz").content)


def test_only_archive_files_are_served(copy, tmp_path):
    (tmp_path / "outside.gz").write_text("secret")
    (copy / "crawl-data/first/link.gz").symlink_to(tmp_path / "outside.gz")
    paths = [
        "/settings.json",
        "/crawl-data/../settings.json",
        "/crawl-data/%2e%2e/%2e%2e/outside.gz",
        "/crawl-data/first",
    ]
    paths += ["/crawl-data/first/link.gz", "/crawl-data/first/%00.gz", "/static/../app.py", "/static/%2e%2e/app.py"]
    with serving(copy) as client:
        assert {path: status_of_unnormalised(client, path) for path in paths} == dict.fromkeys(paths, 404)
        assert client.get("/..-index?url=port.test").status_code == 400
