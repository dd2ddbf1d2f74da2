import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.prose import jaccard, rewritten, words
from warcmill.parse.signatures import lsh
from warcmill.parse.signatures.shingles import shingle_hashes
from warcmill.parse.signatures.text import MINHASH_BYTES, sign


def sketches(*texts):
    return np.frombuffer(b"".join(sign(text).minhash for text in texts), np.uint8).reshape(-1, MINHASH_BYTES)


def estimate(one, other):
    return lsh.similarity(sketches(one), sketches(other))[0]


def distance(one, other):
    return ((sign(one).simhash ^ sign(other).simhash) % 2**64).bit_count()


@pytest.mark.parametrize("text", ["", " \n", "... !"])
def test_a_text_without_words_has_no_signature(text):
    assert sign(text) is None


@settings(derandomize=True, database=None, deadline=None)
@given(st.text(st.characters()))
def test_any_text_is_signed_and_is_like_itself(text):
    text = f"a{text}"
    assert -(2**63) <= sign(text).simhash < 2**63
    assert estimate(text, text) == 1


def test_stored_signatures_stay_comparable_between_releases():
    assert sign("a").simhash == -2420743276451855685
    assert sign("\ud800 日本").simhash == 7003081538239757489


def test_case_spacing_and_punctuation_do_not_count():
    assert sign("One two, three\nfour  five six!") == sign("one two three four five SIX")


def test_each_character_is_a_word_where_there_are_no_spaces():
    assert len(shingle_hashes("東京都にあるiPhone専門店")) == 10 - 4
    assert len(shingle_hashes("один два три четыре пять шесть")) == 6 - 4


def test_simhash_is_the_majority_of_the_shingles_bits():
    text = " ".join(words(1, 900))
    hashes = shingle_hashes(text).tolist()
    expected = sum((sum(value >> bit & 1 for value in hashes) > len(hashes) / 2) << bit for bit in range(64))
    assert sign(text).simhash % 2**64 == expected
    assert distance(text, f"{text} and a little more") < 8 < 20 < distance(text, " ".join(words(2, 900)))


@pytest.mark.parametrize("length", [30, 300, 3000])
def test_the_estimate_is_unbiased_and_close(length):
    errors = []
    for seed in range(40):
        text = words(seed, length)
        edited = rewritten(text, seed / 80, seed)
        errors.append(estimate(" ".join(text), " ".join(edited)) - jaccard(text, edited))
    assert abs(np.mean(errors)) < 0.015
    assert np.std(errors) < 0.04


@pytest.mark.parametrize(("first", "last"), [(0x4E00, 0x5E00), (0x3041, 0x3096), (0x0E01, 0x0E2E)])
def test_an_insertion_into_unspaced_text_leaves_it_similar(first, last):
    draw = random.Random(first)
    text, other = ("".join(chr(draw.randint(first, last)) for _ in range(800)) for _ in range(2))
    assert estimate(text, text[:300] + other[:11] + text[300:]) > 0.9
    assert estimate(text, other) < 0.1
