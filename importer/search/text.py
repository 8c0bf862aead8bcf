"""Text as a search compares it. This is done here and not in SQL, so that both databases give the same matches."""

import html
import re
import unicodedata

from importer.paging import ACCENTS

_HEBREW_POINTS = "[\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7]"
_ARABIC_POINTS = "[\u0640\u064b-\u065f\u0670]"  # with the hamza, and the stroke that stretches a word
_INVISIBLE = "[\xad\u061c\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff]"
_IGNORED = re.compile(f"{ACCENTS}|{_HEBREW_POINTS}|{_ARABIC_POINTS}|{_INVISIBLE}")
_UNDIVIDED = str.maketrans(  # letters that Unicode does not take apart
    {"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "\u0131": "i", "æ": "ae", "œ": "oe", "\u2019": "'"}
)
# Thai to Khmer, and the scripts of East Asia, do not set their words apart. So each of their letters starts a word.
_LETTER = r"[^\W_\u0e00-\u109f\u1780-\u17ff\u2e80-\ud7ff\U00020000-\U0003ffff]"
_IS_LETTER = re.compile(_LETTER)
_WORD = re.compile(rf"{_LETTER}+|[^\W_]")
_SIGN = re.compile(r"(?=((?:[^\w\s]|_)\S?))")
_HUMP = re.compile("(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_LONG_NUMBER = re.compile("&(?=#[0-9]{100})")  # `html.unescape` fails on one that `int` refuses
_HIDDEN = re.compile(r"<(script|style)\b[^<>]*>[^<]*(?:<!--[^<]*)?</\1>", re.IGNORECASE)
_INLINE_TAG = re.compile(r"</?(?:a|b|code|em|font|i|mark|s|span|strong|sub|sup|u)(?:\s[^<>]*)?>", re.IGNORECASE)
_TAG = re.compile(r"</?[a-zA-Z!][^<>]*>")


def folded(text: str) -> str:
    """Without letter case, accents, Unicode's other forms of a character, and repeated spaces."""
    if not text.isascii():
        apart = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
        text = unicodedata.normalize("NFC", _IGNORED.sub("", apart).translate(_UNDIVIDED))
    return " ".join(text.lower().split())


def words(text: str) -> list[str]:
    """Punctuation and underscores divide them."""
    return _WORD.findall(text)


def words_of_name(name: str) -> set[str]:
    """Folded. "orderDate" has the words "order" and "date", and is one itself."""
    return set(words(folded(f"{name} {_HUMP.sub(' ', name)}")))


def signs(text: str) -> list[str]:
    """Each character that is no part of a word, with the one after it unless that is a space."""
    return _SIGN.findall(text)


def starts_a_word(term: str, text: str) -> bool:
    """Whether the text holds the term other than from the middle of a word on."""
    at = text.find(term)
    while at > 0 and _IS_LETTER.match(text, at - 1) and _IS_LETTER.match(term):
        at = text.find(term, at + 1)
    return at >= 0


def without_tags(rich_text: str) -> str:
    if "<" in rich_text:
        rich_text = _TAG.sub(" ", _INLINE_TAG.sub("", _HIDDEN.sub(" ", rich_text)))
    return html.unescape(_LONG_NUMBER.sub("&amp;", rich_text))
