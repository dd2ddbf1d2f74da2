"""A crawl whose every input is a file on the operator's own machine, and the verdict on it."""

import json

from tests.support.crawling import Stored
from tests.support.webs import assert_whole
from warcmill.cli.demo import politeness
from warcmill.parse.scoring.classifier import Classifier
from warcmill.storage import open_store

DELAY, CHECKPOINT = 0.3, 3


def write_inputs(folder, web, more=""):
    """Returns the options and seeds that name them, relative to `folder`. The rules keep out each site's /2."""
    for name in "seeds", "conf":
        (folder / name).mkdir()
    (folder / "seeds/list.txt").write_text("\n".join(web.seeds[1:]))
    (folder / "conf/filter.txt").write_text("-/2$\n+.\n")
    (folder / "conf/ca.pem").write_bytes(web.authority)
    (folder / "conf/crawl.toml").write_text(f"""
        agent = "examplebot"
        allow_private = true
        delay = {DELAY}
        dns.servers = ["{web.dns_server}"]
        rules.files = ["filter.txt"]
        fetch.ca_file = "ca.pem"
        fetch.checkpoint = {CHECKPOINT}
        discovery.sitemaps = false
        {more}
    """)
    return ["--config", "conf/crawl.toml"], ["seeds", web.seeds[0]]


def write_focus_model(path):
    path.write_text(Classifier(2.0, {"page": 1.0}, {"page": 1.0}).to_json())


def assert_polite_and_whole(location, web, folder, kills=()):
    """Only what was fetched within a checkpoint of one of `kills` may have been asked for again."""
    verdict = politeness(web.log, DELAY, DELAY / 10)
    assert (verdict.too_soon, verdict.address_too_soon, verdict.before_robots) == (0, 0, 0)
    assert all(visit.headers["user-agent"].startswith("examplebot/") for visit in web.log)
    assert len(web.refetched()) <= len(kills) * len(web.sites) * (2 * CHECKPOINT / DELAY + 1)
    assert all(any(visit.start < kill for kill in kills) for visit in web.refetched())
    store = open_store(location)
    assert_whole(store, [url for url in web.pages if not url.endswith("/2")])
    saved = json.loads(store.read("settings.json"))["settings"]
    assert (saved["rules.files"], saved["fetch.ca_file"]) == ([f"{folder}/conf/filter.txt"], f"{folder}/conf/ca.pem")
    return Stored(store)
