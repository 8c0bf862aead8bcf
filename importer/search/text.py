"""Text as a search compares it. This is done here and not in SQL, so that both databases give the same matches."""

import html
import re
import unicodedata

from importer.paging import ACCENTS

# Accents, vowel points of Hebrew and Arabic, and what does not show: soft hyphens, zero-width spaces, selectors.
_IGNORED = re.compile(f"{ACCENTS}|[\u05b0-\u05bd\u064b-\u0652\xad\u200b-\u200f\u2060\ufe00-\ufe0f\ufeff]")
_UNDIVIDED = str.maketrans(  # letters that Unicode does not take apart
    {"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "\u0131": "i", "æ": "ae", "œ": "oe", "\u2019": "'"}
)
# Thai to Khmer, and the scripts of East Asia, do not set their words apart. So each of their letters starts a word.
_LETTER = r"[^\W_\u0e00-\u109f\u1780-\u17ff\u2e80-\ud7ff\U00020000-\U0003ffff]"
_IS_LETTER = re.compile(_LETTER)
_WORD = re.compile(rf"{_LETTER}+|[^\W_]")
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


def starts_a_word(term: str, text: str) -> bool:
    """Whether the text holds the term other than from the middle of a word on."""
    at = text.find(term)
    while at > 0 and _IS_LETTER.match(text, at - 1) and _IS_LETTER.match(term):
        at = text.find(term, at + 1)
    return at >= 0


def without_tags(rich_text: str) -> str:
    if "<" in rich_text:
        rich_text = _TAG.sub(" ", _INLINE_TAG.sub("", _HIDDEN.sub(" ", rich_text)))
    return html.unescape(rich_text)
