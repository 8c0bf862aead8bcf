"""The encoding of a CSV file."""

import re

from importer.errors import InputError
from importer.readers.origin import Origin
from importer.report.problem import Problem
from importer.report.wording import quote, with_flags

# Unicode, and what Windows and Macs save. Each further candidate makes a small file likelier to be misread.
_USUAL = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp874", "mac-roman"),
    *("cp932", "euc_jis_2004", "gb18030", "big5hkscs", "cp949"),
)
_SAMPLE_BYTES = 2**17
_WESTERN = "cp1252"
# chardet's confidence in its guess, over that in Windows-1252. On 1,800 Western files of one or two rows, the wrong
# guesses that spelled words led by at most 1.9.
_CLEAR_LEAD = 2.5
_ALPHABETS = (
    *("àâæçéèêëîïôœùûüÿ", "äöüßé", "áéíóúüñ", "àçèéìíïòóùúü", "áàâãçéêíóôõú", "åäöéšž", "åæøé", "áéíóúýðþæö"),
    *("áčďéěíňóřšťúůýž", "áäčďéíĺľňóôŕšťúýž", "ąćęłńóśźż", "áéíóöőúüű", "čćđšž", "ăâîşţ", "âçğ\u0131îöşûü\u0307"),
)
"""What each language of these code pages adds to ASCII."""
_FIRST_BEYOND_LATIN = "\u0370"
_SIGNS = "“”„«»•†‡‰¶¿¡€£¥¢§©®™°±²³¼½¾ºªµ"
_BETWEEN_WORDS = re.compile(r"[\0-@\[-`{-\x7f\xa0\xad\xb4\xb7\xd7\xf7\u2013-\u2019…]+|(?<=[a-z])(?=[A-Z])")


def encoding_of(origin: Origin) -> str:
    header, lines = _non_ascii_lines(origin)
    if not lines:
        return "utf-8"
    import chardet

    sample = header + b"".join(lines)
    guesses = chardet.detect_all(sample, ignore_threshold=True, include_encodings=_USUAL, compat_names=False)
    found, confidence = guesses[0]["encoding"], guesses[0]["confidence"]
    if found and found.startswith("utf"):
        return found.removesuffix("-sig")
    # Any bytes are valid in a code page, so one stray byte would otherwise garble all the rest of a UTF-8 file.
    if not found or sum(map(_is_utf8, lines)) * 2 >= len(lines):
        return "utf-8"
    western = next((guess["confidence"] for guess in guesses if guess["encoding"] == _WESTERN), 0)
    return _western_or(found, sample, lead=confidence / western if western else _CLEAR_LEAD)


def _western_or(other: str, sample: bytes, lead: float) -> str:
    """Take the reading that spells words. If both do, or neither, chardet's `lead` decides, or else the user must."""
    texts = {encoding: sample.decode(encoding, "replace") for encoding in (_WESTERN, other)}
    if texts[_WESTERN] == texts[other]:
        return other
    spelled = [encoding for encoding, text in texts.items() if all(map(_is_word, _BETWEEN_WORDS.split(text)))]
    if len(spelled) == 1:
        return spelled[0]
    if lead >= _CLEAR_LEAD:
        return other
    cells = zip(*(re.split("[,;\t\r\n]", text) for text in texts.values()), strict=False)
    western, otherwise = next(pair for pair in cells if pair[0] != pair[1])
    message = "too few letters tell this file's encoding, so it could say {} (--encoding {}) or {} (--encoding {})"
    raise InputError(Problem("ambiguous", with_flags(message, quote(western), _WESTERN, quote(otherwise), other)))


def _is_word(text: str) -> bool:
    """Whether some language could have it: its letters are of one alphabet, with no capital in their midst."""
    word = text.strip(_SIGNS)
    if word.isascii() or (len(word) > 1 and min(word) >= _FIRST_BEYOND_LATIN):
        return True
    accented = {letter for letter in word.lower() if not letter.isascii()}
    return any(map(accented.issubset, _ALPHABETS)) and (word.islower() or word.isupper() or word.istitle())


def _non_ascii_lines(origin: Origin) -> tuple[bytes, list[bytes]]:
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
    return header if header.isascii() else b"", lines


def _is_utf8(line: bytes) -> bool:
    return line.decode(errors="ignore").encode() == line
