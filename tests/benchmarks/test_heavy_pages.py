import json
import random
import re
import string
from statistics import mean

import pytest

from benchmarks.web.heavy_pages import HeavyPageMaker


def make(count):
    rng = random.Random(1)
    prose = " ".join("".join(rng.choices(string.ascii_lowercase, k=rng.randint(3, 9))) for _ in range(2000))
    maker = HeavyPageMaker(rng, prose)
    return [maker.make(["/child.html"], lambda: "/other.html").decode() for _ in range(count)]


@pytest.fixture(scope="module")
def pages():
    return make(70)


def test_a_seed_gives_the_same_pages(pages):
    assert make(2) == pages[:2]


def test_the_mean_size_is_about_400_kb(pages):
    assert 300_000 < mean(map(len, pages)) < 500_000


def test_a_page_refers_to_its_links_and_nothing_else(pages):
    for page in pages[:7]:
        assert set(re.findall(r' (?:href|src)="([^"]*)"', page)) == {"/child.html", "/other.html"}


def test_the_json_is_valid(pages):
    for page in pages[:7]:
        blocks = re.findall(r'json">(.*?)</script>', page)
        assert len([json.loads(block) for block in blocks]) == 2
