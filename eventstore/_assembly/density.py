"""The tokens that digits, ids and hashes take beyond `wording.estimate`, which suits prose.

Replay runs this code again on records whose `estimate` is 2, so what it returns must never change.
"""

import re
import string
from typing import Any

from eventstore._model import codec

VERSION = 2

_KINDS = {"0": string.digits, "a": string.ascii_lowercase, "A": string.ascii_uppercase, " ": " "}
# Each byte as its kind: a digit, a small or capital letter, a space, a sign, or "u" above ASCII.
_KIND_OF = bytes(
    ord(next((kind for kind, of in _KINDS.items() if chr(byte) in of), "." if byte < 128 else "u"))
    for byte in range(256)
)
_NOT_DIGITS = bytes(byte for byte in range(256) if chr(byte) not in string.digits)
# A model does not read these as text: media, signatures and encrypted reasoning.
_UNREAD = re.compile(
    rb'"(?:data|file_data|base64|result|url|image|image_url|\w*[sS]ignature|encrypted_\w+)":'
    rb'"(?:data:[^,"]{0,200},|(?=[\w+/-]{64}))[^"]*"'
)
_ALLOWANCE = 6  # Tokens. `wording` counts a message's own JSON, which the model does not see.


def surplus(message: Any) -> int:
    """A message's tokens beyond one for every three bytes. Prose has none.

    A tokenizer starts a new token wherever the kind of character changes, and every three digits.
    The weights, in tenths of a token, were chosen against `o200k_base`.
    """
    if type(message) is dict and len(message) == 2 and type(message.get("content")) is str:
        text = message["content"].encode(errors="replace")
    else:
        text = _UNREAD.sub(b"", codec.dump(message))
    if len(text.translate(None, _NOT_DIGITS)) * 16 < len(text):
        return 0
    kinds = b" " + text.translate(_KIND_OF)
    count, caseless = kinds.count, kinds.replace(b"A", b"a").replace(b"000", b"3")
    numbers = count(b"000") + sum(map(caseless.count, (b" 0", b"a0", b".0", b"u0", b"30")))
    words = sum(map(caseless.count, (b" a", b"0a", b"3a", b".a", b"ua")))
    signs = sum(map(caseless.count, (b" .", b"0.", b"3.", b"a.", b"u.")))
    starts = 10 * (numbers + count(b" 0") + count(b"aA")) + 8 * (words + signs)
    lengths = 4 * count(b"A") + 3 * count(b"a") // 2 + 2 * count(b".") + 3 * count(b"u")
    return max((starts + lengths) // 10 - len(text) // 3 - _ALLOWANCE, 0)
