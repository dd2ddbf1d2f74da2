import pytest

from warcmill.parse.html.licence import Licence, licence_in
from warcmill.parse.html.tree import parse_tree

CC = "https://creativecommons.org"
BY = f"{CC}/licenses/by/4.0/"
JSON = '<script type="application/ld+json">%s</script>'


def find_licence(html):
    return licence_in(parse_tree(html))


@pytest.mark.parametrize(
    ("href", "name"),
    [
        (f"{CC}/licenses/by-nc-sa/4.0/deed.fr", "CC-BY-NC-SA-4.0"),
        ("//www.creativecommons.org/licenses/BY/3.0/de/legalcode", "CC-BY-3.0-DE"),
        (f"{CC}/licenses/by-nd-nc/1.0", "CC-BY-NC-ND-1.0"),
        (f"{CC}/licenses/by-sa/", "CC-BY-SA"),
        (f"{CC}/publicdomain/zero/1.0/?ref=chooser", "CC0-1.0"),
        (f"{CC}/publicdomain/mark/1.0/", "CC-PDM-1.0"),
        (f"{CC}/licenses/by-whom/", None),
        (f"{CC}/about/", None),
        (f"https://a.test/?to={BY}", None),
        ("https://creativecommons.org.a.test/licenses/by/4.0/", None),
    ],
)
def test_names(href, name):
    found = find_licence(f'<a rel="license noopener" href="{href}">Terms</a>')
    assert (found and found.id) == name


@pytest.mark.parametrize(
    ("html", "source"),
    [
        (f'<link rel=license href="{BY}">', "metadata"),
        (f'<meta name="DC.Rights" content="{BY}">', "metadata"),
        (JSON % ('{"@type": "Article", "license": "' + BY.replace("/", "\\/") + '"}'), "metadata"),
        (JSON % f'{{"image": {{"@type": "ImageObject"}}, "license": {{"@id": "{BY}"}}}}', "metadata"),
        (f'<footer><a href="{CC}/licenses/by-sa/2.0/">Icons</a></footer><a rel=license href="{BY}">Ours</a>', "rel"),
        (f'<div id="site-footer"><p><a href="{BY}">Some rights reserved</a></div>', "notice"),
        (f'<a href="{BY}"><img src="88x31.png"></a>', "notice"),
        (f'<p>We wrote about <a href="{BY}">this licence</a>.', None),
        (f'<figure><figcaption>Photo: <a rel=license href="{BY}">CC BY</a></figure>', None),
        (JSON % f'{{"image": {{"license": "{BY}", "@type": "ImageObject"}}}}', None),
        (f'<!-- <link rel=license href="{BY}"> -->', None),
    ],
)
def test_only_a_claim_for_the_page_counts(html, source):
    assert find_licence(html) == (source and Licence("CC-BY-4.0", BY, source))
