"""The `cdc` source: a file of Debezium change events."""
