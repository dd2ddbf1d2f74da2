from benchmarks.rehearsal import Shape, rehearse


def test_requests_and_pieces_grow_no_faster_than_the_crawl(tmp_path):
    full = Shape(segments=20, lists=3, buckets=200, active=20)
    small, large = (rehearse(tmp_path / str(shape.buckets), shape, 0)[-1] for shape in (full.tenth(), full))
    assert large["lists"] > 50 and large["pages"] == 10 * small["pages"] == 90
    assert large["requests"] <= 12 * small["requests"]
    assert large["pieces"] <= 12 * small["pieces"]
    assert large["pieces"] < 3 * large["lists"]  # each list's files reach most of the active buckets
