from hypothesis import given, settings
from hypothesis import strategies as st

from warcmill.jobs.export.chunks import Chunker
from warcmill.parse.content import Section


def texts(size, *blocks, markdown=True):
    return [chunk.text for chunk in Chunker(size, len, markdown).chunks([Section((), None, list(blocks))])]


def test_blocks_stay_whole_where_they_fit():
    assert texts(20, "one two", "three", "four five six", "seven") == ["one two\n\nthree", "four five six\n\nseven"]
    assert texts(20, "one two", "three", markdown=False) == ["one two\nthree"]


def test_a_heading_without_text_joins_its_subsection_but_not_its_sibling():
    sections = [
        Section(("A",), None, ["# A"]),
        Section(("A", "B"), "b", ["## B", "Text."]),
        Section(("A", "C"), "c", ["## C"]),
        Section(("A", "D"), "d", ["## D", "More."]),
    ]
    assert [(anchor, text) for _, anchor, text in Chunker(100, len, True).chunks(sections)] == [
        ("b", "# A\n\n## B\n\nText."),
        ("c", "## C"),
        ("d", "## D\n\nMore."),
    ]


def test_an_introduction_in_plain_text_is_not_taken_for_the_headline():
    sections = [Section(("A",), None, ["Intro."]), Section(("A", "B"), "b", ["B", "Text."])]
    assert list(Chunker(100).chunks(sections)) == [(("A",), None, "Intro."), (("A", "B"), "b", "B\nText.")]


def test_a_heading_stays_with_the_start_of_a_long_paragraph():
    section = Section(("Tides",), None, ["# Tides", "The tide is out. It comes back at noon. Boats wait for it."])
    assert [chunk.text for chunk in Chunker(36, len, True).chunks([section])] == [
        "# Tides\n\nThe tide is out.",
        "It comes back at noon.",
        "Boats wait for it.",
    ]


def test_each_piece_of_code_has_its_fences_and_indentation():
    code = "````py\nif tide:\n    sail()\n    fish()\n    moor()\n````"
    assert texts(34, code) == ["````py\nif tide:\n    sail()\n````", "````py\n    fish()\n    moor()\n````"]


def test_each_piece_of_a_table_has_its_header():
    head, rows = "| a | b |\n| --- | --- |\n", [f"| {number} | x |" for number in range(4)]
    assert texts(45, head + "\n".join(rows)) == [head + "\n".join(rows[:2]), head + "\n".join(rows[2:])]


def test_a_list_is_cut_between_its_outer_items():
    assert texts(36, "- boats\n  - the gull\n- nets\n  - torn ones") == [
        "- boats\n  - the gull",
        "- nets\n  - torn ones",
    ]


def test_text_without_spaces_is_cut_after_sentences_or_anywhere():
    assert texts(8, "潮が引いた。船は港で待つ。") == ["潮が引いた。", "船は港で待つ。"]
    assert texts(4, "x" * 10) == ["xxxx", "xxxx", "xx"]


@settings(max_examples=100, deadline=None, database=None)
@given(st.lists(st.lists(st.text("ab .\n#。", max_size=60), max_size=3), max_size=4), st.integers(4, 40), st.booleans())
def test_no_chunk_is_too_large_and_nothing_is_lost(sections, size, markdown):
    sections = [Section(("a",) * depth, None, blocks) for depth, blocks in enumerate(sections)]
    found = [chunk.text for chunk in Chunker(size, len, markdown).chunks(sections)]
    assert all(0 < len(text) <= size for text in found)
    whole = "".join(block for section in sections for block in section.blocks)
    assert "".join("".join(found).split()) == "".join(whole.split())
