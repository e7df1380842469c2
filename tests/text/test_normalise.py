import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mgc_jax.text import normalise as normaliser
from mgc_jax.text.normalise import normalise, normalise_with_offsets

CLEAN = 'She said "it\'s fine" - and left... Bread & tea cost 3-4 coins.'


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        f"\x1b[1;32m{CLEAN}\x1b[0m",
        "She said “it’s fine”—and left… Bread & tea cost 3–4 coins.",
        "She  said ``it's fine'' -- and left . . . Bread &amp; tea\tcost 3-4 coins .",
        "She said 'it's fine' – and left...\r\n\r\nBread &amp;amp; tea\u00a0cost 3-4 coins.\n",
        '\ufeffShe sa\u200bid "it&#39;s ﬁne" - and le\u00adft... Bread & tea cost 3-4 coins.',
        'Ѕhе sаid "it\'s fine" - and left... Βread & tea cοst 3-4 coins.',
        '# She **said** "it\'s _fine_" - and left...\n\n- [Bread](http://a.b/c) & tea cost 3-4 '
        "`coins`.",
        '1. She said "it\'s fine" - and left...\n2. Bread & tea cost 3-4 coins.',
        '> She said "it\'s\n> fine" - and left... Bread &\n> tea cost 3-\n> 4 coins.',
        '<p style="top: 0">She <b>said</b> "it\'s fine" - and left...</p><P>Bread &amp; tea<br />'
        "cost <a href='x.html' class=link>3-4</a> coins.</P>",
        'She said "it\'s fine"\n- and left... Bread & tea\ncost 3-4 coins.',
    ],
)
def test_typography_folds_to_one_form(text):
    assert normalise(text) == CLEAN


@pytest.mark.parametrize(
    "text",
    [
        "Сегодня хорошая погода, и мы идём гулять.",
        "Η γάτα κοιμάται στον καναπέ.",
        "The sign said Москва in large red letters.",
        "It fell to -5 degrees, and 2*3 is 6.",
        "It holds if a <b or c> d.",
        "Call snake_case from C# at the café.",
        "The boys' dog isn't the girls' dog.",
    ],
)
def test_content_is_preserved(text):
    assert normalise(text) == text


def test_offsets_point_at_the_original_words():
    original = "## A&amp;B\n\n* the  **ﬁrst** [link](http://x.y) wоrd"
    text, offsets = normalise_with_offsets(original)
    assert text == "A&B the first link word"
    spans = [(text.index(w), text.index(w) + len(w) - 1) for w in ("first", "link", "word")]
    assert [original[offsets[a] : offsets[b] + 1] for a, b in spans] == ["ﬁrst", "link", "wоrd"]


@given(st.text("ab Z1.\n\t*_-—'\"&;#>[]()о\u200bﬁ…") | st.text())
def test_offsets_are_ordered_and_in_range(original):
    text, offsets = normalise_with_offsets(original)
    assert text == normalise(original)
    assert len(offsets) == len(text)
    assert list(offsets) == sorted(offsets)
    assert all(0 <= offset < len(original) for offset in offsets)
    assert text == " ".join(text.split())


FRAGMENTS = [
    *"aZ1 \n\u00a0\u200b\ufe0f\x1c\x9fо«“-—.,([)/",
    *("  ", " - ", " -", "&#8203;", "word "),
]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=12).map("".join))
def test_a_rule_is_skipped_only_if_it_would_change_nothing(text):
    for rule in normaliser._RULES:
        # These two have a condition that is part of their meaning.
        if rule.applies is normaliser._has_homoglyphs or "```" in rule.pattern.pattern:
            continue
        assert rule.applies(text) or rule.pattern.sub(rule.replacement, text) == text
