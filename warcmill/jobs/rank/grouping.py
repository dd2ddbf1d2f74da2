"""Pages into hosts, and hosts into domains."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warcmill.jobs.rank.blocks import Edges, join_ends, split_ends
from warcmill.urls import host_key, registered_domain


class Groups(NamedTuple):
    names: pa.Array  # reversed and sorted, so a group's id is its place here
    of_member: np.ndarray


def by_host(hosts_of_pages: Sequence[pa.DictionaryArray]) -> Groups:
    hosts = pa.chunked_array(hosts_of_pages).unify_dictionaries().combine_chunks()
    groups = _grouped([host_key(host) for host in hosts.dictionary.to_pylist()])
    return Groups(groups.names, groups.of_member[hosts.indices.to_numpy()])


def by_domain(hosts: pa.Array) -> Groups:
    return _grouped([host_key(registered_domain(_unreversed(name))) for name in hosts.to_pylist()])


def between_groups(of_member: np.ndarray, edges: Edges) -> Edges:
    sources, targets = split_ends(edges)
    return join_ends(of_member[sources], of_member[targets])


def _unreversed(name: str) -> str:
    """Only an address, which is never reversed, has a number or a bracket at the start of its key."""
    is_address = name.startswith("[") or name.partition(".")[0].isdigit()
    return name if is_address else ".".join(reversed(name.split(".")))


def _grouped(names: list[str]) -> Groups:
    of_members = pa.array(names, pa.large_string())
    ordered = pc.unique(of_members).sort()
    return Groups(ordered, pc.index_in(of_members, ordered).to_numpy())
