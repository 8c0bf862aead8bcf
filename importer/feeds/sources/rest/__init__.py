"""The `rest` source: JSON over HTTP, read completely or not at all."""
