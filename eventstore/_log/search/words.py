"""Splits texts and queries into words, the same way whatever the server's locale is.

A script without spaces is indexed by its characters and their pairs, which needs no dictionary.
An identifier is indexed as it stands, in its pieces, and without its underscores and hyphens.
"""

import re
import unicodedata
from collections.abc import Iterator

_LONGEST_WORD = 64
_LONGEST_SPELLING = 40  # No longer word is inflected.
_MOST_TERMS = 50

_ALPHABETS = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Myanmar and Khmer.
_CJK = (
    "\u1100-\u11ff\u3005-\u3007\u3040-\u30ff\u31f0-\u31ff\u3400-\u9fff\uac00-\ud7af"
    "\uf900-\ufaff\U00020000-\U000323af"
)
_UNSPACED = re.compile(f"([{_ALPHABETS}]+|[{_CJK}]+)")
# Chinese characters that are worth a search by themselves, and a Korean syllable before a particle.
_SHORT_WORD = re.compile(
    "(?![的了是在和我你他她它们們这這那什么麼怎吗嗎呢吧啊不有个個哪一就都也])"
    "[\u3400-\u9fff\U00020000-\U000323af]"
    "|^[\uac00-\ud7af](?=[은는이가을를의에도와과]$)"
)
_IDENTIFIER = re.compile(
    r"(?<![A-Za-z0-9])(?=[A-Za-z0-9]*?(?:[a-z][A-Z]|[A-Z]{2}[a-z]|[A-Za-z]\d|\d[A-Za-z]|[_-]\w))"
    r"[A-Za-z0-9]++(?:(?:[_-]+|\.(?=\d))[A-Za-z0-9]++)*+",
    re.ASCII,
)
_PIECE = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_RANDOM = re.compile(r"\d[A-Za-z]+\d")  # As in a hash, whose pieces mean nothing.
_VERSION = re.compile(r"^v (?=\d+ \d)")
_IN_ALPHABET = re.compile(f"[{_ALPHABETS}]")
# What people type or leave out at will: accents, Hebrew and Arabic vowels, invisible hints.
_OPTIONAL = re.compile(
    "[\xad\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u0640\u064b-\u065f\u200c-\u200f\ufe00-\ufe0f]"
)
_SIGNS = re.compile("[\u2116\u2120\u2122]")  # Spelt out, as "TM" is, they would join their word.
# Letters that Unicode does not decompose, and Persian's forms of two Arabic ones.
_PLAIN_LETTERS = {
    "\u0131": "i",
    "ł": "l",
    "ø": "o",
    "đ": "d",
    "ħ": "h",
    "œ": "oe",
    "æ": "ae",
    "\u06a9": "\u0643",
    "\u06cc": "\u064a",
}
_BETWEEN_TERMS = re.compile(
    r'[\s,;|?!"()\[\]{}\u2013\u2014\u2026\u3001\u3002\uff01\uff0c\uff1b\uff1f\u060c\u061b\u061f'
    r"\xa1\xab\xbb\xbf\u201c-\u201e\u3008-\u3011\uff08\uff09]+"
    r"|\.\.+|--+|\b(?i:[cdjlmnst]|qu)['\u2019]"  # The last is an elision, as in French.
)
_STOP_WORDS = frozenset(
    """
    a about am an and any are as at be been but by can could d did do does for from had has have he
    her him his how i if in into is it its ll m me my of on or our please re s she should so some t
    than that the their them then there these they this those to us ve was we were what when where
    which who whom why will with would you your
    """.split()  # noqa: SIM905
)


class _Separators(dict[int, str]):
    """For `str.translate`: keeps what words are made of, and makes each emoji a word."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        category = unicodedata.category(character)
        kept = character if category[0] in "LNM" else f" {character} " if category == "So" else " "
        if category == "Nd":
            kept = str(unicodedata.digit(character))
        self[code] = kept
        return kept


_SEPARATORS = _Separators(str.maketrans(_PLAIN_LETTERS))
_SEPARATORS_ONLY = _Separators()


def words_of(text: str) -> list[str]:
    """The words under which a text is indexed."""
    words: list[str] = []
    for run, unspaced in _runs(text):
        words += [*run, *_windows(run, 2)] if unspaced else _split(run)
    for pieces, joined in map(_other_forms, _identifiers(text)):
        words += [*pieces, joined] if joined else pieces
    return words


def spellings_of(text: str) -> list[str]:
    """A text's words in lower case, with their accents."""
    text = unicodedata.normalize("NFKC", text).replace("\xad", "").replace("İ", "i").lower()
    words = _UNSPACED.sub(" ", text).translate(_SEPARATORS_ONLY).split()
    return [word for word in words if len(word) <= _LONGEST_SPELLING]


def terms_of(query: str) -> dict[str, str]:
    """What a query looks for, in the syntax of `search_terms`, and the spelling of each term.

    A term is one word or more, such as the two of "ORD-1042", or another way to write them.
    """
    terms: dict[str, str] = {}
    stop_words: dict[str, str] = {}
    for chunk in _BETWEEN_TERMS.split(query):
        for run, unspaced in _runs(chunk):
            if unspaced:  # Two letters of an alphabet say too little.
                for window in _windows(run, 3 if _IN_ALPHABET.match(run) else 2):
                    terms[" & ".join(_windows(window, 2))] = ""
                terms |= dict.fromkeys(_SHORT_WORD.findall(run), "")
                continue
            words = _split(run)
            stop_words |= dict.fromkeys(words, "")
            if telling := [word for word in words if word not in _STOP_WORDS][:_MOST_TERMS]:
                forms = [" & ".join(telling), *_other_terms(chunk, words)]
                terms[" | ".join(forms)] = " ".join(_spelling(chunk, words))
    chosen = terms or stop_words
    return {term: chosen[term] for term in sorted(chosen, key=len, reverse=True)[:_MOST_TERMS]}


def _identifiers(text: str) -> Iterator[str]:
    for found in _IDENTIFIER.finditer(text):
        start, end = found.span()
        beside = text[start - 1 : start] + text[end : end + 1]
        if not any(c.isalpha() and not _UNSPACED.match(c) for c in beside):  # As in "Süd-Württ".
            yield found[0]


def _other_forms(identifier: str) -> tuple[list[str], str]:
    """Its pieces, unless those are its words already; and its words as one, if it has several."""
    if len(identifier) > _LONGEST_WORD:
        return [], ""
    words = _split(identifier.lower().translate(_SEPARATORS))
    pieces = [] if _RANDOM.search(identifier) else list(map(str.lower, _PIECE.findall(identifier)))
    is_name = len(words) > 1 and "." not in identifier and not "".join(words).isdigit()
    return pieces if len(pieces) > len(words) else [], "".join(words) if is_name else ""


def _other_terms(chunk: str, words: list[str]) -> Iterator[str]:
    """If these words are one identifier of the chunk: the other ways to write it."""
    for identifier in _identifiers(chunk):
        if _split(identifier.lower().translate(_SEPARATORS)) == words:
            pieces, joined = _other_forms(identifier)
            if pieces:
                yield " <-> ".join(_VERSION.sub("", " ".join(pieces)).split())
            if joined:
                yield joined


def _spelling(chunk: str, words: list[str]) -> list[str]:
    """The spellings of these words, if they are the whole chunk."""
    spellings = spellings_of(chunk)
    return spellings[:_MOST_TERMS] if len(spellings) == len(words) else []


def _runs(text: str) -> Iterator[tuple[str, bool]]:
    """The text in one case and spelling, in stretches, and whether each lacks spaces."""
    if text.isascii():
        yield text.lower().translate(_SEPARATORS), False
        return
    text = _OPTIONAL.sub("", unicodedata.normalize("NFKD", _SIGNS.sub(" ", text)).casefold())
    text = unicodedata.normalize("NFC", text).translate(_SEPARATORS)
    for number, run in enumerate(_UNSPACED.split(text)):
        yield run, number % 2 == 1


def _split(run: str) -> list[str]:
    return [word[:_LONGEST_WORD] for word in run.split()]


def _windows(run: str, size: int) -> list[str]:
    return [run[start : start + size] for start in range(max(1, len(run) - size + 1))]
