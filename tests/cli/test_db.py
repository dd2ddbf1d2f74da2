import pytest

from tests.support.inline_cli import command_line


@pytest.fixture
def warcmill(capsys, tmp_path):
    """On a crawl of three versions, each with one more URL."""
    run = command_line(capsys, tmp_path)
    for name in "abc":
        assert run("inject", f"http://a.test/{name}").status == 0
    return run


def history(warcmill, *names):
    return [tuple(row[name] for name in names) for row in warcmill("db", "history", "--json").json]


def test_a_rollback_is_a_new_version(warcmill):
    assert "Version 4 now has the 1 URL of version 1." in warcmill("db", "rollback", 1).out
    assert history(warcmill, "operation", "urls") == [("rollback", 1), ("inject", 3), ("inject", 2), ("inject", 1)]
    _, newest, _ = warcmill("db", "history", "--limit=2").out.splitlines()
    assert "rollback to 1" in newest


def test_gc_shows_in_the_history_and_a_dry_run_does_not(warcmill):
    assert warcmill("db", "gc", "--keep=1", "--dry-run").out.startswith("Would delete")
    assert history(warcmill, "kept") == [(True,)] * 3
    assert warcmill("db", "gc", "--keep=1", "--json").json["oldest_kept"] == 3
    assert history(warcmill, "kept") == [(True,), (False,), (False,)]
    refused = warcmill("db", "rollback", 1)
    assert (refused.status, "keep_versions" in refused.err) == (2, True)


def test_a_version_that_never_was(warcmill):
    refused = warcmill("db", "rollback", 9)
    assert (refused.status, "db history" in refused.err) == (2, True)


def test_refilter_saves_its_rules_and_can_be_undone(warcmill):
    assert "2 newly kept out" in warcmill("db", "refilter", "--set=rules.exclude=/[ab]$").out
    assert warcmill("db", "refilter", "--json").json["readmitted"] == 0
    assert warcmill("db", "refilter", "--set=rules.exclude=", "--json").json["readmitted"] == 2


def test_a_damaged_manifest_is_named(warcmill, tmp_path):
    (tmp_path / "crawldb" / "manifests" / "00000003.json").write_text("{")
    refused = warcmill("db", "history")
    assert (refused.status, "00000003.json cannot be read as a manifest" in refused.err) == (1, True)
