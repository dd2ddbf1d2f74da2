"""A task admits the links that it follows in Python, and generate admits URLs in SQL. The two must agree."""

import random

import pyarrow as pa
import pytest

from warcmill.config import sources
from warcmill.crawldb.generate.bounds import bound_values, with_bounds
from warcmill.crawldb.query import query
from warcmill.crawldb.schemas import URLS
from warcmill.fetch.fetch_item import FetchItem
from warcmill.fetch.frontier import is_within_bounds

ADMITTED = with_bounds("SELECT is_free OR NOT (too_deep OR off_topic OR low_score) AS admitted FROM bounded")


@pytest.mark.parametrize("seed", range(20))
def test_a_task_and_generate_admit_the_same_urls(seed):
    chance = random.Random(seed)
    scores = [0, 0.125, 0.5, 0.75, 2]
    settings = sources.build(
        {
            "depth": chance.randrange(4),
            "generate.min_score": chance.choice(scores[:3]),
            "requisites": chance.random() < 0.5,
            "focus.keywords": chance.choice([[], ["tea"]]),
            "focus.tunnel": chance.randrange(3),
        }
    )
    kinds = [None, None, "requisite", "sitemap", "feed"]
    rows = [
        {
            "url": f"http://a.test/{number}",
            "depth": chance.randrange(5),
            "chain": 0,
            "score": chance.choice(scores),
            "tunnel": chance.randrange(4),
            "kind": chance.choice(kinds),
        }
        for number in range(300)
    ]
    in_sql = query(ADMITTED, bound_values(settings), urls=pa.Table.from_pylist(rows, URLS.schema))["admitted"]
    in_python = [is_within_bounds(settings, FetchItem(**row)) for row in rows]
    assert in_python == in_sql.to_pylist()
    assert set(in_python) == {True, False}
