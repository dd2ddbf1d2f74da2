"""Signatures and fingerprints of texts, and the search for similar ones. `warcmill.jobs.dedup` applies them."""
