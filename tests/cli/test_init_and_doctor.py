import json
import re
from pathlib import Path

import pytest

from tests.support.reporting import json_of, warcmill
from warcmill.cli.commands.init import configuration
from warcmill.config import sources
from warcmill.config.settings import Settings
from warcmill.crawldb.crawl import Crawl
from warcmill.errors import WarcmillError
from warcmill.storage.local import LocalStore

CONF = Path(__file__).parents[2] / "conf"


def test_every_line_of_the_configuration_can_be_uncommented(tmp_path):
    lines, file, names = configuration().splitlines(), tmp_path / "one.toml", set()
    for number, line in enumerate(lines):
        if line.startswith("# "):
            file.write_text("\n".join([*lines[:number], line[1:], *lines[number + 1 :]]))
            choices = sources.from_file(file)
            names |= set(choices)
            if all(sources.FIELDS[name].default is not None for name in choices):
                assert sources.build(choices) == Settings(), line
    assert {"delay", "contact", "fetch.retry_waits", "rules.drop_parameters"} <= names
    assert len(re.findall(r"^##? \w+ = ", "\n".join(lines), re.MULTILINE)) == len(sources.FIELDS) - 1 + len(
        sources.SITE_FIELDS
    )


def test_init_never_overwrites(tmp_path):
    (tmp_path / "seeds.txt").write_text("mine")
    assert json_of("init", tmp_path)["written"] == [str(tmp_path / "warcmill.toml")]
    assert (tmp_path / "seeds.txt").read_text() == "mine"
    assert sources.from_file(tmp_path / "warcmill.toml") == {}
    assert warcmill("init", tmp_path / "seeds.txt").status == 2


@pytest.mark.parametrize("file", sorted(CONF.glob("*.toml")), ids=lambda file: file.name)
def test_the_example_configurations_are_accepted(file, tmp_path):
    crawl = Crawl.open(str(tmp_path), sources.from_file(file), create=True)
    crawl.check_settings()
    assert crawl.settings != Settings()


def test_doctor_passes_here_and_leaves_nothing(tmp_path):
    report = json_of("doctor", "--dir", tmp_path)
    assert report["checks"]["Store"]["status"] == report["checks"]["Language model"]["status"] == "ok"
    assert not any(tmp_path.iterdir())


def test_doctor_goes_on_after_a_failure_and_gives_each_a_fix(tmp_path, monkeypatch):
    def no_java():
        raise WarcmillError("None was found. Install one.")

    monkeypatch.setattr("warcmill.spark.java.find_java", no_java)
    monkeypatch.setattr(LocalStore, "create", lambda store, key, data: store.write(key, data) is None)
    result = warcmill("doctor", "--dir", tmp_path, "--json")
    failed = {name: one["mend"] for name, one in json.loads(result.out)["checks"].items() if one["status"] == "failed"}
    assert (result.status, list(failed), failed["Java"]) == (1, ["Java", "Store"], "Install one.")
    assert "If-None-Match" in failed["Store"]
