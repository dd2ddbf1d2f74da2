import duckdb
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from warcmill.crawldb.bloom import BloomFilter, url_hash

quick = settings(max_examples=60, derandomize=True, database=None, deadline=None)


@quick
@given(st.text())
@example("https://例え.jp/é?q=🙂")
def test_the_hash_is_duckdbs(url):
    assert duckdb.execute("SELECT md5_number_lower(?)", [url]).fetchall() == [(url_hash(url),)]


@quick
@given(st.lists(st.integers(0, 2**64 - 1)), st.integers(0, 5000), st.sampled_from([0.9, 0.01, 1e-6]))
@example([0, 2**63, 2**64 - 1], 0, 0.01)
def test_bulk_and_single_adds_set_the_same_bits_and_forget_nothing(hashes, capacity, error_rate):
    single, bulk = BloomFilter(capacity, error_rate), BloomFilter(capacity, error_rate)
    for hashed in hashes:
        assert (hashed not in single) == single.add(hashed)
    bulk.add_many(np.array(hashes, np.uint64))
    assert single.to_bytes() == bulk.to_bytes()
    restored = BloomFilter.from_bytes(bulk.to_bytes())
    assert all(hashed in restored and not restored.add(hashed) for hashed in hashes)


@pytest.mark.parametrize("error_rate", [0.05, 0.002])
def test_a_full_filter_errs_at_the_stated_rate(error_rate):
    known, unknown = np.random.default_rng(0).integers(0, 2**64, (2, 100_000), np.uint64)
    bloom = BloomFilter(len(known), error_rate)
    bloom.add_many(known)
    assert all(hashed in bloom for hashed in known.tolist())
    assert np.mean([hashed in bloom for hashed in unknown.tolist()]) == pytest.approx(error_rate, rel=0.25)


def test_damaged_bytes_and_bad_sizes_are_refused():
    whole = BloomFilter(100, 0.01).to_bytes()
    for damaged in (b"", whole[:10], whole[:-1], whole + b"\0", b"X" + whole[1:]):
        with pytest.raises(ValueError, match="not a whole"):
            BloomFilter.from_bytes(damaged)
    for capacity, error_rate in [(-1, 0.1), (1, 0), (1, 1)]:
        with pytest.raises(ValueError, match="must"):
            BloomFilter(capacity, error_rate)
