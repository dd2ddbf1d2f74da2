import pytest

from warcmill.cli.options import Options
from warcmill.config import sources
from warcmill.config.plugins import load_plugin
from warcmill.crawldb.crawl import Crawl
from warcmill.errors import UsageError


def saved(folder, *assignments):
    Crawl.open(str(folder), sources.from_assignments(assignments), create=True).save_settings()


def test_flags_go_over_the_file_which_goes_over_the_saved_settings(tmp_path):
    saved(tmp_path, "delay=7", "depth=7", "timeout=7", "agent=saved")
    (tmp_path / "c.toml").write_text("delay = 8\ndepth = 8\ntimeout = 8\n")
    settings = (
        Options(str(tmp_path), tmp_path / "c.toml", ["delay=9", "depth=9"], {"delay": "10s"}, False).open().settings
    )
    assert (settings.delay, settings.depth, settings.timeout, settings.agent) == (10, 9, 8, "saved")
    assert (settings.scope, settings.address_delay) == ("domain", 1)


def test_an_empty_value_puts_a_saved_setting_back_to_its_default(tmp_path):
    saved(tmp_path, "delay=7")
    saved(tmp_path, "delay=")
    assert Crawl.open(str(tmp_path)).settings.delay == 2


def test_limits_machines_and_credentials_are_not_saved(tmp_path):
    secrets = ["fetch.headers.Cookie=hush", "fetch.headers.X-Api-Key=hush", "fetch.proxy=http://me:hu@sh@proxy.test:1"]
    saved(tmp_path, "rounds=1", "max_pages=1", "max_time=1", "spark.conf.a.b=hush", "scope=host", *secrets)
    assert Crawl.open(str(tmp_path)).choices == {"scope": "host", "fetch.proxy": "http://proxy.test:1"}


@pytest.mark.parametrize(
    ("assignment", "patterns"),
    [(r"\.pdf$", (r"\.pdf$",)), ("[a-z]+=1", ("[a-z]+=1",)), ("['a', 'b']", ("a", "b"))],
)
def test_set_takes_one_pattern_or_a_list(assignment, patterns):
    assert sources.build(sources.from_assignments([f"rules.exclude={assignment}"])).rules.exclude == patterns


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("dealy=1", "Did you mean delay?"),
        ("checkpoint=2s", "Did you mean fetch.checkpoint?"),
        ("fetch.max-bytes=1", "Did you mean max_bytes?"),
        ("xyzzy=1", "warcmill init"),
        ("delay", "has no value"),
        ("delay=fast", "delay = 'fast' in --set: write a time"),
        ("scope=world", "'host', 'domain' or 'any'"),
        ("collection=../up", "letters, digits"),
        ("agent=my bot/1.0", "one word"),
        ("dns.servers=localhost", "dns.servers"),
        ("dns.servers=[::1]:99999", "1 to 65535"),
        ("dns.servers=::1]", "dns.servers"),
        ("fetch.proxy=socks5://proxy.test", "http:// or https://"),
        ("allow_ranges=10.0.0.0/40", "allow_ranges"),
        ("fetch.headers.Host=a.test", "cannot be set here"),
    ],
)
def test_a_wrong_setting_is_named_with_its_fix(assignment, message):
    with pytest.raises(UsageError) as refusal:
        sources.from_assignments([assignment])
    assert message in str(refusal.value)


@pytest.mark.parametrize("assignment", ["fetch.proxy=ftp://me:hush@a.test", "fetch.headers.Cookie=hush\nX: 1"])
def test_an_error_does_not_repeat_a_credential(assignment):
    with pytest.raises(UsageError) as refusal:
        sources.from_assignments([assignment])
    assert "hush" not in str(refusal.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_read_however_it_was_saved_and_its_paths_start_beside_it(tmp_path, encoding):
    (tmp_path / "c.toml").write_bytes("max-bytes = '1MiB'\r\n[rules]\r\nfiles = ['r.txt']\r\n".encode(encoding))
    assert sources.from_file(tmp_path / "c.toml") == {"max_bytes": "1MiB", "rules.files": [str(tmp_path / "r.txt")]}


def test_a_file_that_is_not_toml_says_where(tmp_path):
    (tmp_path / "c.toml").write_text("\ndelay = 2s\n")
    with pytest.raises(UsageError, match=r"line 2.*needs quotes"):
        sources.from_file(tmp_path / "c.toml")


def test_a_rule_file_is_read_again_while_it_exists_and_its_copy_serves_after(tmp_path):
    rules, folder = tmp_path / "rules.txt", str(tmp_path / "crawl")
    rules.write_text("-old\n+.\n")
    saved(folder, f"rules.files={rules}")
    rules.write_text("-new\n+.\n")
    assert Crawl.open(folder).url_rules().check("http://a.test/new").startswith("rules.txt:1")
    rules.unlink()
    assert Crawl.open(folder).url_rules().check("http://a.test/old").startswith("rules.txt:1")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("json", "module:object"),
        ("no_such_module:x", "PYTHONPATH"),
        ("json:x", "AttributeError"),
        ("math:pi", "called"),
    ],
)
def test_a_plug_in_that_cannot_be_used_is_refused(name, message):
    with pytest.raises(UsageError, match=message):
        load_plugin(name)
