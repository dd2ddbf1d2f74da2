import json

import pytest

from warcmill.cli import main
from warcmill.config import sources, url_policy

PROPERTIES = {
    "http.agent.name": "Harbour Bot",
    "http.agent.email": "bot at example dot com",
    "pause": "7.5",
    "fetcher.server.delay": "${pause}",
    "fetcher.timelimit.mins": "30",
    "http.content.limit": "-1",
    "http.redirect.max": "many",
    "http.proxy.host": "proxy.test",
    "http.auth.password": "hunter2",
    "db.ignore.external.links": "true",
    "db.max.outlink.length": "999999",
    "generate.count.mode": "domain",
    "generate.max.count": "500",
    "urlfilter.regex.file": "ours.txt",
    "plugin.includes": "urlfilter-(regex|suffix|domain|automaton)|\n  urlnormalizer-(regex|host)|indexer-solr",
}
FILES = {
    "ours.txt": "# ours\n-/cart/\n+.\n",
    "suffix-urlfilter.txt": "+I\n+P\n.gif\n.test\n",
    "domain-urlfilter.txt": "# none yet\na.test\n",
    "host-urlnormalizer.txt": "*.a.test a.test\n",
    "regex-normalize.xml": """<?xml version="1.0"?><regex-normalize><!-- sessions -->
        <regex><pattern>(?i)(;?\\b(sid)=.*?)(\\?|&amp;|#|$)</pattern><substitution>$3</substitution></regex>
        <regex><pattern>[\\?&amp;\\.]$</pattern><substitution/></regex>
        <regex><pattern>(?&lt;!:)/{2,}</pattern><substitution>/</substitution></regex>
        <regex><pattern>(</pattern><substitution/></regex></regex-normalize>""",
}


def init(*words):
    with pytest.raises(SystemExit) as ending:
        main(["init", *map(str, words)])
    return ending.value.code


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_nutchs_folder_becomes_settings_that_decide_alike(tmp_path, capsys, encoding):
    (conf := tmp_path / "nutch/conf").mkdir(parents=True)
    body = "".join(
        f"<property><name>{name}</name><value>{value}</value></property>\n" for name, value in PROPERTIES.items()
    )
    for name, text in (
        FILES | {"nutch-site.xml": f'<?xml version="1.0"?>\n<configuration>{body}</configuration>'}
    ).items():
        (conf / name).write_text(text, encoding, newline="\r\n")
    assert init(tmp_path, "--from-nutch", conf.parent, "--json") == 0
    left_out = " ".join(json.loads(capsys.readouterr().out)["left_out"])
    for words in (
        "urlfilter-automaton",
        "indexer-solr",
        "http.auth.password",
        "http.redirect.max",
        "outlink.length",
        "xml, (",
    ):
        assert words in left_out
    assert "hunter2" not in left_out + (tmp_path / "warcmill.toml").read_text()

    settings = sources.build(sources.from_file(tmp_path / "warcmill.toml"))
    assert (settings.agent, settings.contact, settings.delay, settings.scope) == (
        "Harbour-Bot",
        "bot@example.com",
        7.5,
        "host",
    )
    assert (settings.fetch.time_limit, settings.max_bytes, settings.fetch.proxy) == (
        1800,
        256 << 20,
        "http://proxy.test:8080",
    )
    assert (settings.generate.max_per_domain, settings.generate.max_per_host) == (500, None)
    assert url_policy.normaliser(settings).normalise("http://www.a.test/x//y?sid=1") == "http://a.test/x/y"
    urls = "a.test/", "a.test/?a.gif", "a.test/cart/", "a.test/a.GIF?b", "b.test/"
    assert [not url_policy.url_rules(settings).check(f"http://{url}") for url in urls] == [
        True,
        True,
        False,
        False,
        False,
    ]
    assert init(tmp_path, "--from-nutch", conf) == 2


@pytest.mark.parametrize(
    ("text", "words"), [(None, "There is no nutch-site.xml"), ("<configuration>", "is not valid XML")]
)
def test_a_wrong_folder_is_named(tmp_path, capsys, text, words):
    if text:
        (tmp_path / "nutch-site.xml").write_text(text)
    assert (init(tmp_path / "new", "--from-nutch", tmp_path), words in capsys.readouterr().err) == (2, True)
    assert not (tmp_path / "new").exists()
