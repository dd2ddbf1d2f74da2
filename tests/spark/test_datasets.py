from itertools import pairwise

import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.datasets import dataset, rows_of
from warcmill.spark.datasets import resized, whole_groups

CUTS = st.lists(st.integers(0, 30), max_size=6)
QUICK = settings(derandomize=True, database=None, deadline=None, max_examples=60)


def cut(column, values, cuts):
    table = pa.table({column: pa.array(values, pa.int64())})
    return [table[start:end] for start, end in pairwise([0, *sorted(cuts), 30])]


@QUICK
@given(st.lists(st.integers(0, 5), max_size=30).map(sorted), CUTS)
def test_no_group_is_cut(values, cuts):
    tables = [table["key"].to_pylist() for table in whole_groups("key", cut("key", values, cuts))]
    assert [value for table in tables for value in table] == values
    assert sum(len(set(table)) for table in tables) == len(set(values))


@QUICK
@given(CUTS, st.integers(1, 300))
def test_resized_tables_keep_the_rows_within_the_size(cuts, size):
    tables = [table["n"].to_pylist() for table in resized(cut("n", range(30), cuts), size)]
    assert [value for table in tables for value in table] == list(range(30))
    assert all(1 <= len(table) <= max(1, size // 8) for table in tables)


@QUICK
@given(CUTS, CUTS)
def test_rows_keep_their_places_however_they_are_cut(cuts, other_cuts):
    both = dataset(*cut("a", range(30), cuts)).beside(dataset(*cut("b", range(30), other_cuts))).numbered("c", 5)
    assert rows_of(both) == [{"a": n, "b": n, "c": n + 5} for n in range(30)]
