from hypothesis import given, settings
from hypothesis import strategies as st

from warcmill.archive.index import zipnum
from warcmill.archive.index.cdxj import position_of

POSITIONS = st.builds(b"%b %d".__mod__, st.tuples(st.sampled_from([b"a)/", b"a)/!", b"a,b)/"]), st.integers(10, 19)))
LINES = st.sets(st.builds(b"%b {%d}".__mod__, st.tuples(POSITIONS, st.integers(0, 2))), max_size=60).map(sorted)


@settings(derandomize=True, database=None, deadline=None)
@given(LINES, LINES, st.integers(1, 7))
def test_merging_gives_each_line_once_and_never_parts_a_key_and_time(old, new, block_lines):
    members = list(zipnum.merge(list(zipnum.members_of(old, block_lines)), new, b"", None, block_lines))
    blocks = [zipnum.lines_of(member.data) for member in members]
    assert [line for block in blocks for line in block] == sorted({*old, *new})
    assert [member.first for member in members] == [position_of(block[0]) for block in blocks]
    assert sum(len(set(map(position_of, block))) for block in blocks) == len(set(map(position_of, old + new)))


def test_blocks_that_gain_nothing_are_not_inflated():
    old = list(zipnum.members_of([b"a)/%02d 1 {}" % number for number in range(50)], 10))
    merged = list(zipnum.merge(old, [b"a)/05 2 {}"], b"", None, 10))
    assert [any(member is other for other in merged) for member in old] == [False, True, True, True, False]
