import json
import os
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.commands import WARCMILL, wait_until
from tests.support.crawling import Stored, open_driver
from tests.support.reporting import warcmill
from tests.support.serving import Client, serving
from warcmill.cli.demo import LoopbackWeb, links, static_site
from warcmill.crawldb import optouts
from warcmill.jobs.crawl import crawl_loop
from warcmill.jobs.inject import inject
from warcmill.server.app import listen
from warcmill.storage import open_store


@pytest.mark.parametrize("route", ["POST pause", "POST resume", "POST seeds", "POST optouts", "DELETE optouts"])
def test_steering_needs_the_token(client, route):
    method, name = route.split()
    for token in "", "wrong", "é":
        assert client.steer(f"/api/{name}", {}, method, token).status_code == 401
    asked = client.options(
        f"{client.url}/api/{name}", headers={"Origin": "null", "Access-Control-Request-Method": method}
    )
    assert "Access-Control-Allow-Origin" not in asked.headers


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:1", 200), ("[::1]:1", 200), ("crawl.example", 200), ("evil.test", 403), ("127.0.0.1.evil.test", 403)],
)
def test_it_answers_only_to_its_own_names(client, host, status):
    assert client.get("/api/status", headers={"Host": host}).status_code == status


def test_another_site_may_link_to_it_but_load_nothing(client):
    for use, status in ("document", 200), ("image", 403), ("empty", 403), ("iframe", 403):
        headers = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": use}
        assert client.get("/api/status", headers=headers).status_code == status


def test_seeds_are_urls_and_never_lists(copy, tmp_path):
    (tmp_path / "list").write_text("http://listed.test/\n")
    stored, settings = Stored(open_store(str(copy))), (copy / "settings.json").read_text()
    before = set(stored.urls())
    with LoopbackWeb({"lists.test": static_site({})}) as web, serving(copy, {"delay": 99}) as client:
        for wrong in (
            [str(tmp_path / "list")],
            ["-"],
            ["s3://a/b"],
            ["http://ok.test/", "a b"],
            [],
            "x",
            ["a.test"] * 1001,
        ):
            assert client.steer("/api/seeds", {"urls": wrong}).status_code == 400
        urls = ["http://new.test/a,b;c", f"http://{web.addresses['lists.test']}:{web.port}/seeds.txt"]
        assert client.steer("/api/seeds", {"urls": [*urls, "bare.test"]}).json()["new_urls"] == 3
    assert set(stored.urls()) - before == {*urls, "https://bare.test/"}
    assert not web.log and (copy / "settings.json").read_text() == settings


def test_optouts_are_added_and_removed(copy):
    with serving(copy) as client:
        assert client.steer("/api/optouts", {"hosts": ["a.test", "not a host"]}).status_code == 400
        assert client.steer("/api/optouts", {"hosts": ["\ud800"]}).status_code == 400
        assert client.steer("/api/optouts", {"hosts": ["a.test"], "note": "x" * (1 << 20)}).status_code == 413
        client.steer("/api/optouts", {"hosts": ["https://Port.test/x", "*.b.test"], "note": "Asked by mail"})
        assert client.steer("/api/optouts", {"hosts": ["b.test"]}, "DELETE").json() == {"removed": ["b.test"]}
        assert client.get("/api/optouts").json() == {"hosts": ["port.test"]}
    assert [entry["note"] for entry in optouts.entries(open_store(str(copy)))] == ["Asked by mail"]


def test_a_running_crawl_is_watched_and_given_a_seed(tmp_path):
    may_end = threading.Event()

    def held(request):
        may_end.wait(50)
        return links()

    sites = {"a.test": static_site({"/": links("/held"), "/held": held}), "b.test": static_site({"/": links()})}
    with LoopbackWeb(sites) as web, ThreadPoolExecutor() as pool:
        driver = open_driver(tmp_path, web, {"fetch.checkpoint": 0.2})
        inject(driver, [web.url("a.test")])
        with serving(tmp_path) as client:
            running = pool.submit(crawl_loop, driver, [])
            try:
                page = wait_until(lambda: "a.test" in (text := client.get("/").text) and text, "a checkpoint", 40)
                assert "Running" in page and "Segments under way" in page
                assert client.steer("/api/seeds", {"urls": [web.url("b.test")]}).json()["new_urls"] == 1
            finally:
                may_end.set()
            running.result()
    assert Stored(driver.crawl.store).urls()[web.url("b.test")]["state"] == "fetched"


def test_the_command_prints_a_token_that_works_and_stops_on_ctrl_c(copy):
    command = [*WARCMILL, "serve", "--dir", copy, "--port", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | {"WARCMILL_TOKEN": ""}) as server:
        try:
            printed = json.loads(b"".join(server.stdout.readline() for _ in range(4)))
            assert printed["url"].startswith("http://127.0.0.1:")
            with Client(printed["url"]) as client:
                for action, paused in ("pause", True), ("resume", False):
                    client.steer(f"/api/{action}", token=printed["token"])
                    assert client.get("/api/status").json()["paused"] is paused
            server.send_signal(signal.SIGINT)
            assert server.wait(60) == 0
        finally:
            server.kill()


def test_a_port_in_use_is_a_clear_error(library):
    with listen("127.0.0.1", 0) as taken:
        result = warcmill("serve", "--dir", library.location, "--port", taken.getsockname()[1])
    assert result.status == 2 and "is in use. Choose another with --port" in result.err
