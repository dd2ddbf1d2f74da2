import gzip
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from warcmill.parse.sitemaps import Entry, looks_like_sitemap, read_sitemap
from warcmill.parse.sitemaps.entries import MAX_BYTES, MAX_ENTRIES, MAX_URL_LENGTH

SITE = "http://a.test"
NOW = datetime(2024, 6, 1, tzinfo=UTC).timestamp()
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)


def read(body):
    return read_sitemap(body.encode() if isinstance(body, str) else body, f"{SITE}/maps/s.xml", NOW)


def paths(body):
    return [entry.url.removeprefix(SITE) for entry in read(body).entries]


def urlset(*items):
    return "<urlset>" + "".join(f"<url>{item}</url>" for item in items) + "</urlset>"


def rss(*items):
    return "<rss><channel><link>/home</link>" + "".join(f"<item>{item}</item>" for item in items) + "</channel></rss>"


def atom(*entries):
    return '<feed><link href="/home"/>' + "".join(f"<entry>{entry}</entry>" for entry in entries) + "</feed>"


def at(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp()


TWO = urlset(f"<loc>{SITE}/1</loc>", f"<loc>{SITE}/2</loc>")
FORMS = {
    "plain": TWO,
    "blank-lines": '\ufeff\n\n<?xml version="1.0"?><?xml-stylesheet href="s.xsl"?>' + TWO,
    "php-warning": "<br />\n<b>Warning</b>: headers already sent<br />" + TWO + "<!-- cached -->junk",
    "html-before-prolog": '<p>Notice</p><script>x()</script><?xml version="1.0"?>' + TWO,
    "comment-first": "<!-- <html> <rss> -->" + TWO,
    "prefixed": TWO.replace("<", "<s:").replace("<s:/", "</s:"),
    "capitals": "<URLSET><URL><LOC>/1</LOC></URL><Url><Loc>/2</Loc></Url></URLSET>",
    "unclosed-items": "<urlset><url><loc>/1</loc><url><loc>/2</loc></urlset>",
    "no-items": "<urlset><loc>/1</loc><loc>/2</loc></urlset>",
    "one-item": urlset("<loc>/1</loc><loc>/2</loc>"),
    "repeats-and-blanks": urlset("<loc>/1</loc>", "<loc/>", "<loc> </loc>", "", "<loc>/1#x</loc>", "<loc>/2</loc>"),
    "commented-out": TWO.replace("<url>", "<!-- <url><loc>/3</loc></url> --><url>"),
    "images": urlset(
        "<i:image><i:loc>/i.png</i:loc></i:image><loc>/1</loc>", "<loc>/2</loc><image><loc>/j</loc></image>"
    ),
    "two-documents": urlset("<loc>/1</loc>") + '<?xml version="1.0"?>' + urlset("<loc>/2</loc>"),
    **{name: TWO.encode(name) for name in ("utf-16", "utf-16-le", "utf-16-be", "utf-32")},
    "gzip": gzip.compress(TWO.encode()),
    "gzip-twice": gzip.compress(gzip.compress(TWO.encode("utf-16"))),
    "gzip-members": gzip.compress(TWO[:30].encode()) + gzip.compress(TWO[30:].encode()) + b"\n<!-- 0.1 s -->",
    "text": f"\ufeff# pages\r\n{SITE}/1\r\n\r\nnot a URL\r\n  {SITE}/2  ",
    "text-gzip": gzip.compress(f"{SITE}/1\r{SITE}/2\r".encode()),
    "text-utf-16": f"{SITE}/1\n{SITE}/2\n".encode("utf-16"),
}
FEEDS = {
    "rss": rss(
        "<link>/1</link><guid>/x</guid><comments>/c</comments>", '<atom:link rel="self" href="/s"/><link>/2</link>'
    ),
    "guids": rss(
        f"<guid>{SITE}/1</guid>",
        "<link/><guid isPermaLink='true'>/2</guid>",
        f'<guid isPermaLink="False">{SITE}/3</guid>',
        "<guid>k4</guid>",
    ),
    "markup-in-text": rss(
        "<description><![CDATA[</item><item><link>/x</link>]]></description><link>/1</link>",
        "<description>a < b & <p>c<br></description><link>/2</link>",
    ),
    "stylesheet-in-text": rss(
        "<description><link rel=stylesheet href=/x></description><link>/1</link>", "<link>/2</link>"
    ),
    "rdf": f'<rdf:RDF><channel/><item><link>/1</link></item><item rdf:about="{SITE}/2"/></rdf:RDF>',
    "atom": atom(
        '<link rel="edit" href="/e"/><link rel="enclosure" href="/a.mp3"/><link href="/1"/>',
        '<source><link href="/s"/></source><link href=\'/2\' rel="alternate"></link>',
    ),
    "atom-ids": atom(f"<id>{SITE}/1</id>", f'<id>{SITE}/x</id><link href="/2"/>', "<id>urn:uuid:3</id>"),
}


@pytest.mark.parametrize("name", [*FORMS, *FEEDS])
def test_every_form_lists_the_same_two_pages(name):
    body = (FORMS | FEEDS)[name]
    assert paths(body) == ["/1", "/2"]
    assert (read(body).kind, read(body).cut) == ("feed" if name in FEEDS else "sitemap", False)
    assert looks_like_sitemap("text/html", body.encode() if isinstance(body, str) else body)


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"Not found",
        f"<!DOCTYPE html><p>{TWO}",
        f"<!-- a --><HTML><pre>\n{SITE}/1\n{SITE}/2\n{SITE}/3\n</pre>",
        f"<title>About feeds</title>{rss()}",
        f"<p>Write this:</p><div>{rss('<link>/1</link>')}</div>",
        f"See\n{SITE}/1\nfor more,\nor ask.",
        f"{SITE}/1 is where we have moved",
        '<rdf:RDF><foaf:Person rdf:about="/me"/></rdf:RDF>',
        "<feedback><url><loc>/1</loc></url></feedback>",
        f'{{"example": "{TWO}"}}',
        b"\x1f\x8bnot gzip",
        gzip.compress(bytes(100_000)),
    ],
    ids=range(13),
)
def test_other_files_are_no_sitemaps(body):
    assert read(body) is None


@pytest.mark.parametrize(
    ("written", "path"),
    [
        ("\n  /1?a=1&amp;b=2\n", "/1?a=1&b=2"),
        ("/1?a=1&copy=2&reg", "/1?a=1&copy=2&reg"),
        ("/1?a=1&b=2;c=3", "/1?a=1&b=2;c=3"),
        (" <![CDATA[ /1?a&amp;b ]]> ", "/1?a&amp;b"),
        ("/1<![CDATA[?a]]><!-- note -->&#38;b&#x26;c", "/1?a&b&c"),
        ("/caf&eacute;", "/caf%C3%A9"),
        ("page two", "/maps/page%20two"),
        ("a.test/1", "/1"),
    ],
)
def test_locations(written, path):
    assert paths(urlset(f"<loc>{written}</loc>")) == [path]


@pytest.mark.parametrize(
    "written", ["mailto:a@a.test", "file:///x", "http://", "/&#0;", "/&#xD800;", "/&#99999999999;"]
)
def test_a_bad_location_costs_only_itself(written):
    assert paths(urlset(f"<loc>{written}</loc>", "<loc>/2</loc>")) == ["/2"]


def test_an_index_lists_sitemaps():
    index = "<sitemapindex><sitemap><loc>/a.xml</loc></sitemap><sitemap>/b.xml</sitemap></sitemapindex>"
    assert read(index).entries == [Entry(f"{SITE}/a.xml", True), Entry(f"{SITE}/b.xml", True)]


def test_xml_base_nests():
    assert paths('<feed xml:base="/a/"><entry xml:base="b/"><link href="c"/></entry></feed>') == ["/a/b/c"]


@pytest.mark.parametrize(("declared", "actual"), [("koi8-r", "koi8-r"), ("koi8-r", "utf-8"), ("utf-16", "utf-8")])
def test_titles_are_decoded(declared, actual):
    feed = f'<?xml version="1.0" encoding="{declared}"?>' + rss("<title> Мир &amp;amp;\n труд</title><link>/1</link>")
    assert read(feed.encode(actual)).entries[0].title == "Мир & труд"


def test_news_gives_its_title_and_date():
    news = "<news:news><news:publication_date>2024-05-01</news:publication_date><news:title>T</news:title></news:news>"
    item = f"<video:video><video:title>V</video:title></video:video><loc>/1</loc>{news}"
    assert read(urlset(item)).entries == [Entry(f"{SITE}/1", title="T", modified=at(2024, 5, 1))]


@pytest.mark.parametrize(
    ("tag", "written", "hints"),
    [
        ("lastmod", "2020", {"modified": at(2020, 1, 1)}),
        ("lastmod", "2020-03", {"modified": at(2020, 3, 1)}),
        ("lastmod", "2020-03-04T05:06+01:00", {"modified": at(2020, 3, 4, 4, 6)}),
        ("lastmod", "2020/03/04 05:06:07", {"modified": at(2020, 3, 4, 5, 6, 7)}),
        ("lastmod", "Wed, 04 Mar 20 05:06:07 EST", {"modified": at(2020, 3, 4, 10, 6, 7)}),
        ("lastmod", "2024-06-01T09:00:00Z", {"modified": NOW}),
        *(("lastmod", junk, {}) for junk in ("0000-00-00", "0001-01-01", "1970-01-01", "2099-01-01", "now", "")),
        ("changefreq", " Daily ", {"interval": 86_400}),
        ("changefreq", "often", {}),
        *(("priority", text, {"priority": value}) for text, value in [("0", 0), ("0,8", 0.8), ("7", 1), ("-1", 0)]),
        *(("priority", junk, {}) for junk in ("nan", "inf", "high", "")),
    ],
)
def test_hints(tag, written, hints):
    assert read(urlset(f"<loc>/1</loc><{tag}>{written}</{tag}>")).entries == [Entry(f"{SITE}/1", **hints)]


def test_entities_are_neither_expanded_nor_read(tmp_path):
    (tmp_path / "file").write_text("contents")
    laughs = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    dtd = f'<!DOCTYPE urlset [<!ENTITY e0 "ha">{laughs}<!ENTITY x SYSTEM "{(tmp_path / "file").as_uri()}">]>'
    assert paths(dtd + urlset("<loc>/&e12;</loc>", "<loc>/&x;</loc>", "<loc>/1</loc>")) == ["/1"]


def test_a_cut_file_keeps_its_whole_locations_and_no_others():
    body = urlset("<loc>/one</loc>", "<loc><![CDATA[/two]]></loc>")
    for end in range(len("<urlset>"), len(body)):
        whole = sum(ending in body[:end] for ending in ("/one</", "/two]]></"))
        assert paths(body[:end]) == ["/one", "/two"][:whole]
        assert read(body[:end]).cut


def test_cut_gzip_keeps_its_whole_lines():
    urls = [f"{SITE}/{number}/end" for number in range(3000)]
    sitemap = read(gzip.compress("\n".join(urls).encode())[:3000])
    assert sitemap.cut and len(sitemap.entries) > 500
    assert [entry.url for entry in sitemap.entries] == urls[: len(sitemap.entries)]


@pytest.mark.parametrize("extra", [0, 1])
def test_the_limit_on_entries(extra):
    sitemap = read("\n".join(f"{SITE}/{number}" for number in range(MAX_ENTRIES + extra)))
    assert (len(sitemap.entries), sitemap.cut) == (MAX_ENTRIES, bool(extra))


def test_the_limit_on_inflated_bytes():
    first, _, last = TWO.encode().partition(b"</url>")
    sitemap = read(gzip.compress(first) + gzip.compress(b" " * (MAX_BYTES // 50)) * 900 + gzip.compress(last))
    assert (len(sitemap.entries), sitemap.cut) == (1, True)


def test_the_limit_on_a_url():
    longest = f"{SITE}/".ljust(MAX_URL_LENGTH, "a")
    assert [entry.url for entry in read(f"{longest}a\n{longest}\n").entries] == [longest]


PIECES = "<url> </url> <loc> </loc> <item> <link href=' ' > <![CDATA[ ]]> <!-- --> & &# ; / http:// a.test \0 \n é 1"
PIECES += " <lastmod> <priority> <title> <image> 2024-06-01T23 1e999 </urlset> <guid> <entry xml:base='//[' <"


@seeded
@given(st.sampled_from(["<urlset>", "<rss>", f"{SITE}/\n"]), st.lists(st.sampled_from([*PIECES.split(" "), " "])))
def test_any_jumble_gives_sound_entries(start, pieces):
    sitemap = read(start + "".join(pieces))
    for entry in sitemap.entries if sitemap else []:
        assert entry.url.startswith("http") and entry.url.isascii()
        assert (entry.modified or 0) <= NOW and 0 <= (entry.priority or 0) <= 1


def test_every_crawler_commons_file_is_read(shared_sets):
    files = [path for path in (shared_sets / "crawler-commons-sitemaps").glob("*/**/*") if path.is_file()]
    sitemaps = {path.name: read(path.read_bytes()) for path in files}
    assert len(sitemaps) == 19
    assert all(sitemap.entries and not sitemap.cut for sitemap in sitemaps.values())
    counts = {"feed.rss": 3, "sitemap.index.xml": 15, "xmlSitemap.gz": 5, "hebdenbridgetimes-articles-sitemap.xml": 74}
    assert {name: len(sitemaps[name].entries) for name in counts} == counts
