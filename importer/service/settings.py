"""What an operator can choose."""

from dataclasses import dataclass

MEGABYTE = 2**20


@dataclass(frozen=True)
class Settings:
    max_upload: int = 1024 * MEGABYTE
    """Bytes in one request."""
    keep_uploads_hours: float = 24
    strict: bool = False
    """Refuse in the REST API what Collibra refuses."""
    assume_existing: bool = False
    """Let the REST API's jobs create the model entries and containers that they take for granted."""
