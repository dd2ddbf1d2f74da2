"""Made-up texts whose similarity is known exactly."""

import random


def words(seed, count=400):
    draw = random.Random(seed)
    return ["".join(draw.choices("abcdefghijklmnopqrstuvwxyz", k=draw.randint(2, 10))) for _ in range(count)]


def rewritten(text, share, seed):
    """With a run of this share of its words replaced."""
    count = round(len(text) * share)
    start = random.Random(seed).randint(0, len(text) - count)
    return [*text[:start], *words(f"new {seed}", count), *text[start + count :]]


def jaccard(one, other):
    first, second = ({tuple(text[at : at + 5]) for at in range(len(text) - 4)} for text in (one, other))
    return len(first & second) / len(first | second)


# It passes the quality presets.
GOOD_TEXT = """\
The harbour was quiet that morning, and the fishermen mended their nets while the tide went out.
A ferry left for the islands with sacks of flour and a crate of hens on deck.
Nobody on the quay expected rain before evening, although clouds had gathered over the western hills.
Children ran along the sea wall to watch a seal that hunted near the old lighthouse.
By noon every stall in the market had sold its catch to cooks from the hotels.
Later the wind turned north, so the smaller boats stayed at their moorings until dawn."""
