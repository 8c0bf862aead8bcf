"""How sources name databases, tables and columns, so that their feeds meet on the same assets."""


def full_name(*names: str) -> str:
    """Quoted where it must be, or the table "a.b" would be named like the column b of table a."""
    return ".".join('"' + name.replace('"', '""') + '"' if "." in name or '"' in name else name for name in names)
