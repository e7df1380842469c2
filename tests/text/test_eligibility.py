import pytest
from hypothesis import given
from hypothesis import strategies as st

from mgc_jax.text import eligibility
from mgc_jax.text.characters import find_obfuscations
from mgc_jax.text.eligibility import get_abstention_reason
from mgc_jax.text.passages import find_context_ranges
from tests.text.documents import PLAIN_ESSAY

GERMAN = (
    "Der Bus kam wieder zu spät, also bin ich gelaufen. Es hat den ganzen Weg geregnet, und meine "
    "Schuhe waren bald nass. Am Sonntag wollten wir Brot backen, aber es wurde hart wie ein Stein. "
    "Nur der Hund hat sich darüber gefreut. Nächste Woche versuchen wir es mit weniger Mehl und "
    "etwas mehr Geduld noch einmal."
)
LEARNER = (
    "In my country peoples is very like to eating rice every days. When I was child my mother she "
    "cook for us many delicius food, but now I am study in abroad so I must to cooking by myself. "
    "It is very dificult for me becouse I am not have enough time and also vegetable is too much "
    "expensive in here."
)
IRISH = (  # a third of its words are English ones too
    "Is í an bhean a chonaic an fear a dúirt go raibh an bus mall. Is é an madra a d'ith an t-arán "
    "a rinne do mháthair. Is maith an scéal é, ach is fearr an ceann a d'inis an múinteoir do na "
    "páistí a bhí ar an mbád an lá a tháinig an stoirm."
)
ITEMS = (
    "apple bread candle door engine fence garden hammer island jacket kettle ladder mirror needle"
)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (PLAIN_ESSAY, None),
        (LEARNER, None),
        (" ".join(PLAIN_ESSAY.split()[:49]), "under 50 words"),
        (GERMAN, "not in English"),
        (IRISH, "not in English"),
        (f"{PLAIN_ESSAY} {GERMAN} {GERMAN} {GERMAN[::-1]}", "not in English"),
        ("公共汽车又晚点了，所以我走路去上班。" * 8, "not in English"),
        (" ".join(f"total_{n} = add(x[{n}], y);" for n in range(20)), "not prose"),
        (" ".join(f"{n} {n * n}.5 kg" for n in range(30)), "not prose"),
        ("This is the same line again. " * 20, "not prose"),
        (" ".join(f"{a} {b}," for a in ("red", "old") for b in ITEMS.split()), "not "),
    ],
    ids=range(11),
)
def test_abstention_reason(text, reason):
    actual = get_abstention_reason(text)
    assert actual.startswith(reason) if reason else actual is None


def test_context_range_is_centred_and_has_min_word_count():
    assert find_context_ranges(["a b", "c", "d", "e", "f g h"], 3) == [
        (0, 2),
        (0, 2),
        (1, 4),
        (2, 5),
        (4, 5),
    ]
    assert find_context_ranges(["a", "b"], 50) == [(0, 2), (0, 2)]


def test_russian_words_and_emoji_are_not_obfuscations():
    assert find_obfuscations("The c\u200bаt said привет ❤\ufe0f") == {5: "hidden", 6: "look-alike"}


@given(
    st.integers(0, 120),
    st.sampled_from(["f(x)", "a_b", "12", "a.bcd", "pears", "a1b2c3d4e", "é", "-"]),
    st.integers(0, 200),
)
def test_cheap_bounds_agree_with_the_full_tests(prose_count, token, token_count):
    filler = [token + chr(97 + n % 26) * token.isalpha() for n in range(token_count)]
    text = " ".join(PLAIN_ESSAY.split()[:prose_count] + filler)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(eligibility, "_is_repetitive", lambda text: False)
        patch.setattr(eligibility, "_is_mostly_english", lambda text: True)
        actual = get_abstention_reason(text)
        patch.setattr(eligibility, "_is_plain_prose", lambda text, token_count: False)
        assert actual == get_abstention_reason(text)
