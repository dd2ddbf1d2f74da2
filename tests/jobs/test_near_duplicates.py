import pyarrow as pa
import pytest

from tests.support.datasets import dataset, in_one_task, rows_of
from tests.support.prose import rewritten, words
from warcmill.jobs.dedup.near import similar_pairs
from warcmill.parse.signatures import lsh
from warcmill.parse.signatures.text import sign


def pairs(texts, task_rows=500_000):
    documents = dataset(pa.table({"minhash": [sign(" ".join(text)).minhash for text in texts]})).numbered("id")
    return sorted((row["id"], row["leader"]) for row in rows_of(similar_pairs(in_one_task(task_rows), documents)))


@pytest.mark.parametrize("length", [100, 600])
def test_lsh_finds_the_similar_and_only_those(length):
    texts = [words(seed, length) for seed in range(100)]
    texts += [rewritten(text, share, 1) for share in (0.01, 0.4) for text in texts[:100]]
    found = set(pairs(texts))
    assert found <= {(row + 100, row) for row in range(100)}
    assert len(found) >= 97


@pytest.mark.parametrize("task_rows", [1, 10])
def test_buckets_that_come_in_pieces_give_the_same_pairs(task_rows):
    texts = [rewritten(words(text), share, seed) for share in (0.1, 0.03) for seed in range(3) for text in range(4)]
    texts += texts
    whole = pairs(texts)
    assert {row for row, _ in whole} >= set(range(24, 48))
    assert pairs(texts, task_rows) == whole


def test_a_large_cluster_costs_a_bounded_number_of_comparisons(monkeypatch):
    text, compared, similarity = words(1, 200), [], lsh.similarity
    monkeypatch.setattr(lsh, "similarity", lambda one, other: compared.append(len(one)) or similarity(one, other))
    found = pairs([*text, "copy", str(number)] for number in range(3000))
    assert {row for row, leader in found if leader == 0} == set(range(1, 3000))
    assert sum(compared) <= 3000 * lsh.BANDS
