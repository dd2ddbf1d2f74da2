"""Extraction rules from pages alone: what the pages share is their template, and the rest is data."""

from warcmill.items.proposal.proposing import propose, siblings

__all__ = ["propose", "siblings"]
