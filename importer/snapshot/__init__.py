"""The query API: `with catalog.snapshot() as snapshot`. Its answers are plain values, which outlive the snapshot."""
