import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from eventstore import InvalidInput, Limits
from eventstore._model.codec import decode, dump, dump_simple, encode

AWKWARD = ["\0", "\ud83d", "\ude00", "😀", "\\", "u", "d83d", '"', " ", "\u2028", "é"]
texts = st.text(st.characters()) | st.lists(st.sampled_from(AWKWARD)).map("".join)
numbers = st.integers() | st.integers(-(10**80), 10**80)
numbers |= st.floats(allow_nan=False, allow_infinity=False)
data = st.recursive(
    st.none() | st.booleans() | numbers | texts,
    lambda inner: st.lists(inner) | st.dictionaries(texts, inner),
    max_leaves=8,
)


@pytest.mark.slow
@given(data)
@example([1e22, -0.0, 5e-324, 2**64, 10**4290, "\ud83d" + "\ude00", "\\" + "\ud800", "\\ud800"])
def test_content_comes_back_exactly_and_gives_the_same_text_again(content):
    text = encode(content, Limits())
    assert ascii(decode(text)) == ascii(content)  # Unlike ==, it tells 1 from 1.0 and sees order.
    assert encode(decode(text), Limits()) == text
    assert b"\0" not in text
    assert json.dumps(json.loads(text.decode())) == json.dumps(json.loads(json.dumps(content)))


@pytest.mark.slow
@given(data)
def test_the_size_limit_is_exact(content):
    text = encode([content], Limits())
    assert encode([content], Limits(fragment_bytes=len(text))) == text
    with pytest.raises(InvalidInput, match="fragment_bytes"):
        encode([content], Limits(fragment_bytes=len(text) - 1))


@given(
    st.sampled_from([float("nan"), float("-inf"), b"", set(), {1: 2}, {None: 2}, object(), 1j]),
    st.lists(st.integers(0, 3) | st.sampled_from(["a", "", "it's"]), max_size=6),
)
def test_a_refusal_names_the_path(content, path):
    for step in reversed(path):
        content = {step: content} if isinstance(step, str) else [*[None] * step, content]
    with pytest.raises(InvalidInput) as refusal:
        encode(content, Limits())
    assert str(refusal.value).startswith("content" + "".join(f"[{step!r}]" for step in path) + " ")


@pytest.mark.parametrize("plane", range(17))
def test_both_encoders_spell_every_character_alike(plane):
    """Equal content must give equal text, whichever encoder takes it."""
    codes = range(plane << 16, (plane + 1) << 16)
    text = "".join(chr(code) for code in codes if not 0xD800 <= code < 0xE000)
    data = {text: [text, 2**70, -1, True, None, {}, []]}
    assert dump_simple(data) == dump(data)
