"""Splits texts and queries into words, the same way whatever the server's locale is.

A script without spaces is indexed by its characters and their pairs, which needs no dictionary.
"""

import re
import unicodedata
from collections.abc import Iterator

_LONGEST_WORD = 64
_MOST_TERMS = 50

_ALPHABETS = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Myanmar and Khmer.
_CJK = (
    "\u1100-\u11ff\u3005-\u3007\u3040-\u30ff\u31f0-\u31ff\u3400-\u9fff\uac00-\ud7af"
    "\uf900-\ufaff\U00020000-\U000323af"
)
_UNSPACED = re.compile(f"([{_ALPHABETS}]+|[{_CJK}]+)")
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


def words_of(text: str) -> list[str]:
    """The words under which a text is indexed."""
    words: list[str] = []
    for run, unspaced in _runs(text):
        words += [*run, *_windows(run, 2)] if unspaced else _split(run)
    return words


def terms_of(query: str) -> list[str]:
    """What a query looks for. A term is one word or more, such as the two of "ORD-1042"."""
    terms: list[str] = []
    stop_words = []
    for chunk in _BETWEEN_TERMS.split(query):
        for run, unspaced in _runs(chunk):
            if unspaced:  # Two letters of an alphabet say too little.
                windows = _windows(run, 3 if _IN_ALPHABET.match(run) else 2)
                terms += (" ".join(_windows(window, 2)) for window in windows)
                continue
            words = _split(run)
            stop_words += words
            if telling := [word for word in words if word not in _STOP_WORDS]:
                terms.append(" ".join(telling[:_MOST_TERMS]))
    distinct = dict.fromkeys(terms or stop_words)
    return sorted(distinct, key=len, reverse=True)[:_MOST_TERMS]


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
