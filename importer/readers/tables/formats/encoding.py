"""The encoding of a CSV file."""

from importer.readers.origin import Origin

# Unicode, and what Windows and Macs save. Each further candidate makes a small file likelier to be misread.
_USUAL = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp874", "mac-roman"),
    *("cp932", "euc_jis_2004", "gb18030", "big5hkscs", "cp949"),
)
_SAMPLE_BYTES = 2**17


def encoding_of(origin: Origin) -> str:
    header, lines = _telling_lines(origin)
    if not lines:
        return "utf-8"
    import chardet

    found = chardet.detect(header + b"".join(lines), include_encodings=_USUAL, compat_names=False)["encoding"]
    # Any bytes are valid in a code page, so one stray byte would otherwise garble all the rest of a UTF-8 file.
    if not found or (not found.startswith("utf") and sum(map(_is_utf8, lines)) * 2 >= len(lines)):
        return "utf-8"
    return found.removesuffix("-sig")


def _telling_lines(origin: Origin) -> tuple[bytes, list[bytes]]:
    """The header line if it is plain, and the lines that are not. Among much ASCII, the few that tell would drown."""
    lines: list[bytes] = []
    with origin.open() as file:
        start = file.read(_SAMPLE_BYTES)
        if b"\0" in start:  # UTF-16 cannot be cut into lines by its bytes
            return b"", [start]
        header = b"".join(start.splitlines(keepends=True)[:1])
        file.seek(0)
        size = 0
        while size < _SAMPLE_BYTES and (block := file.read(_SAMPLE_BYTES) + file.readline(_SAMPLE_BYTES)):
            if not block.isascii():
                lines += [line for line in block.splitlines(keepends=True) if not line.isascii()]
                size = sum(map(len, lines))
    return header * header.isascii(), lines


def _is_utf8(line: bytes) -> bool:
    return line.decode(errors="ignore").encode() == line
