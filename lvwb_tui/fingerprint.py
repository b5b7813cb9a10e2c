"""Names for content, used for journal keys, items and boards."""

import hashlib
import json

import msgspec


def fingerprint(*parts: object, length: int = 16) -> str:
    """Key order counts, since it decides option labels. Stored files depend on this staying so."""
    text = json.dumps(msgspec.to_builtins(parts), separators=(",", ":"))
    return hashlib.sha256(text.encode("ascii")).hexdigest()[:length]
