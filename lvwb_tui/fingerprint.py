"""Content hashes for journal keys, items and boards."""

import hashlib
import json

import msgspec


def fingerprint(*parts: object, length: int = 16) -> str:
    """Hash the parts as JSON. Stored files depend on the result, so it must never change."""
    # Keys are not sorted, since their order decides option labels.
    text = json.dumps(msgspec.to_builtins(parts), separators=(",", ":"))
    return hashlib.sha256(text.encode("ascii")).hexdigest()[:length]
