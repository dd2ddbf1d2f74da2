"""Seed lists as people save them. The caller opens the files."""

from warcmill.parse.seeds.reading import read_seeds
from warcmill.parse.seeds.seed import BadSeed, Seed, parse_seed

__all__ = ["BadSeed", "Seed", "parse_seed", "read_seeds"]
