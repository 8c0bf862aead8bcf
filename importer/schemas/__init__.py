"""The published JSON Schemas, which define every input format."""
