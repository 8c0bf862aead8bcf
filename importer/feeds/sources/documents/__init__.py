"""The `json`, `jsonl` and `yaml` sources."""
