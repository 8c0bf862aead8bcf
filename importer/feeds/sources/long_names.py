"""Names that a source may make longer than the catalog takes."""

import hashlib


def shortened(name: str, most: int) -> str:
    """Different names stay different."""
    return name if len(name) <= most else f"{name[: most - 17]}~{hashlib.sha256(name.encode()).hexdigest()[:16]}"
