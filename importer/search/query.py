"""What a search's text matches, and how well."""

from enum import IntEnum

from importer.errors import UsageError
from importer.model import facts
from importer.search import tokens
from importer.search.descriptions import Descriptions
from importer.search.text import folded, starts_a_word, words
from importer.store.rows import Resource
from importer.store.search_index import AllOf, AnyOf, Tokens

LONGEST_TEXT = 2000
_MOST_ASKED = 12  # terms of a text, and tokens of a term: more would slow the index, and hardly narrow the candidates


class Rank(IntEnum):
    """The best first."""

    FULL_NAME = 0
    SHORT_NAME = 1
    """The text is the display name, or the end of the name after a dot."""
    WORDS_OF_OWN_NAME = 2
    PART_OF_NAME = 3
    DESCRIPTION = 4


class Query:
    """Each term must be any part of the name or display name, or start at a word of a description."""

    def __init__(self, text: str, descriptions: Descriptions) -> None:
        if len(text) > LONGEST_TEXT:
            raise UsageError(f"a search takes at most {LONGEST_TEXT:,} characters")
        self.text = folded(text)
        self._terms = sorted(dict.fromkeys(self.text.split()), key=len)
        self._words = set(words(self.text))
        self._descriptions = descriptions

    def rank(self, row: Resource) -> Rank | None:
        """None if it is no match."""
        name = folded(row.name)
        display_name = folded(row.display_name) or name
        if name == self.text:
            return Rank.FULL_NAME
        if display_name == self.text or name.endswith(f".{self.text}"):
            return Rank.SHORT_NAME
        elsewhere = [term for term in self._terms if term not in name and term not in display_name]
        if not elsewhere:
            has_words = self._words and self._words <= tokens.own_words(row)
            return Rank.WORDS_OF_OWN_NAME if has_words else Rank.PART_OF_NAME
        description = folded(" ".join(self._descriptions.of(facts.decode(row.facts))))
        return Rank.DESCRIPTION if all(starts_a_word(term, description) for term in elsewhere) else None

    def tokens(self, rank: Rank) -> Tokens:
        """What every resource of this rank has in the index."""
        terms = self._terms[-_MOST_ASKED:]
        match rank:
            case Rank.FULL_NAME:
                return tokens.full_name(self.text)
            case Rank.SHORT_NAME:
                return tokens.short_name(self.text)
            case Rank.WORDS_OF_OWN_NAME:
                whole = [tokens.whole_word(word) for word in sorted(self._words)[:_MOST_ASKED]]
                with_signs = [_in_name(term) for term in terms if term not in self._words]
                return AllOf([*whole, *with_signs]) if whole else AnyOf([])
            case Rank.PART_OF_NAME:
                return AllOf([_in_name(term) for term in terms])
            case Rank.DESCRIPTION if len(terms) == 1:
                return _in_description(terms[0])
        return self.tokens_of_any_rank()

    def tokens_of_any_rank(self) -> Tokens:
        return AllOf([AnyOf([_in_name(term), _in_description(term)]) for term in self._terms[-_MOST_ASKED:]])


def _in_name(term: str) -> Tokens:
    return AllOf(tokens.part_of_name(term)[-_MOST_ASKED:])


def _in_description(term: str) -> Tokens:
    return AllOf(tokens.part_of_description(term)[-_MOST_ASKED:])
