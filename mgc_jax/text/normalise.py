"""The one normalisation that every method sees, so that no model can learn typography.

It is an ordered list of substitutions, each of which can track offsets into the original text.
"""

import html
import re
import string
import unicodedata
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mgc_jax.text import characters
from mgc_jax.text.shapes import make_shape_test

NORMALISER_VERSION = 1  # recorded with models and corpora; increment it when the output changes

_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f]+")
_NON_CONTROL_BYTES = bytes(code for code in range(256) if not _CONTROL.match(chr(code)))
_ASCII_BYTES = bytes(range(128))


class _Rule(NamedTuple):
    pattern: re.Pattern[str]  # or a pattern of the `regex` package, which has the same methods
    replacement: str | Callable[[re.Match[str]], str]
    applies: Callable[[str], bool] = bool  # a cheap precondition that avoids the regex scan


def _make_rule(
    pattern: str, replacement: str | Callable[[re.Match[str]], str], *triggers: str
) -> _Rule:
    """Returns a rule that is tried only on texts that contain one of `triggers`, if any."""
    if not triggers:
        return _Rule(re.compile(pattern), replacement)

    def has_trigger(text: str) -> bool:
        for trigger in triggers:  # noqa: SIM110  a generator would cost more than the searches
            if trigger in text:
                return True
        return False

    return _Rule(re.compile(pattern), replacement, has_trigger)


def _make_tag_rule(names: str, replacement: str) -> _Rule:
    """Matches the HTML tags `names`. Attributes need values, so `a <b or c> d` stays."""
    attribute = r"""\s+[\w:-]{1,50}=(?:"[^"<>]{0,2000}"|'[^'<>]{0,2000}'|[^\s"'<>]{1,2000})"""
    return _make_rule(rf"(?i)</?(?:{names})(?:{attribute}){{0,20}}\s?/?>", replacement, "<")


def _is_non_ascii(text: str) -> bool:
    return not text.isascii()


def _remove_ascii(text: str) -> str:
    data = text.encode(errors="surrogatepass").translate(None, _ASCII_BYTES)
    return data.decode(errors="surrogatepass")


def _has_invisible_characters(text: str) -> bool:
    return not text.isascii() and bool(characters.INVISIBLE.search(_remove_ascii(text)))


def _has_homoglyphs(text: str) -> bool:
    homoglyph = not text.isascii() and characters.HOMOGLYPH.search(_remove_ascii(text))
    return bool(homoglyph) and characters.is_latin_script(text)


def _has_control_characters(text: str) -> bool:
    return bool(text.encode("latin-1", "ignore").translate(None, _NON_CONTROL_BYTES))


def _has_irregular_spaces(text: str) -> bool:
    """Returns False only if all white space in `text` is single spaces."""
    return not text.isprintable() or "  " in text  # the space is the only printable white space


def _has_irregular_dashes(text: str) -> bool:
    return any(map(text.__contains__, (*"‒–—―", "--", " - -"))) or text.endswith(" -")


def _has_extra_spaces(text: str) -> bool:
    return text.startswith(" ") or text.endswith(" ") or "  " in text


def _decode_entity(match: re.Match[str]) -> str:
    return html.unescape(f"&{match[1]};")


_LIST_MARKER = re.compile(r"[ \t]*(?:[-+*]|\d{1,2}[.)])[ \t]+")


def _remove_list_marker(match: re.Match[str]) -> str:
    """Keeps a dash or number that line wrapping put first: list items have adjacent items."""
    text, start = match.string, match.start()
    previous = text.rfind("\n", 0, start) + 1
    following = text.find("\n", match.end()) + 1
    is_list_item = (
        not text[previous:start].strip()
        or _LIST_MARKER.match(text, previous)
        or (following and _LIST_MARKER.match(text, following))
    )
    return "\n" if is_list_item else match[0]


_OBFUSCATIONS = [
    _Rule(characters.INVISIBLE, "", _has_invisible_characters),
    _Rule(re.compile(r"\w+"), lambda m: characters.fold_homoglyphs(m[0]), _has_homoglyphs),
]
_CHARACTERS = [
    *_OBFUSCATIONS,
    _make_rule(
        r"&(?:amp;){0,3}(#\d{1,7}|#[xX][\da-fA-F]{1,6}|[A-Za-z]\w{1,30});", _decode_entity, "&"
    ),
    *_OBFUSCATIONS,  # an entity can encode one
    _make_rule(r"\x1b\[[\d;]*m", "", "\x1b"),  # ANSI colour codes
    _Rule(_CONTROL, "", _has_control_characters),
    _Rule(re.compile("[\ud800-\udfff]"), "", _is_non_ascii),
    _Rule(re.compile("[‘’‚‛′´ʼ‹›]"), "'", _is_non_ascii),
    _make_rule("« ?| ?»", '"', *"«»"),
    _Rule(re.compile("[“”„‟″]"), '"', _is_non_ascii),
    _Rule(
        re.compile("[^\x00-\x7f][\u0300-\u036f]*|.[\u0300-\u036f]+"),
        lambda m: unicodedata.normalize("NFKC", m[0]),
        lambda text: not unicodedata.is_normalized("NFKC", text),
    ),
    _make_rule(r"\r\n?|[\u2028\u2029]", "\n", "\r", "\u2028", "\u2029"),
    _make_rule("[‐−]", "-", "‐", "−"),
]
_AFTER_TIMES_SIGN = r"(?:(?<=\d\*)|(?<=\d\s\*))\s?\d"  # the position after the * of 2 * 3
_MARKUP = [
    _make_tag_rule("p|br|hr|div|h[1-6]|ul|ol|li|blockquote|table|tbody|tr|td|th", "\n"),
    _make_tag_rule("a|b|i|u|em|strong|span|font|sub|sup|mark|img", ""),
    _make_rule(r"\\(?=[\\`*_{}\[\]()#+.!>~^|-])", "", "\\"),
    _make_rule(r"!?\[([^\[\]]{0,500})\]\((?:[^()\s]|\([^()\s]*\)){0,2000}\)", r"\1", "]("),
    _make_rule(r"(?m)^[ \t]*(?:```\w*|[-=_*|:][-=_*|: \t]{2,})$", "", "\n"),
    _make_rule(r"(?m)^[ \t]*>[ \t>]*", "", ">"),
    _make_rule(r"\n" + _LIST_MARKER.pattern, _remove_list_marker, "\n"),
    _make_rule(r"``|''", '"', "``", "''"),
    _make_rule(r"(?<=\w)`(?=\w)", "'", "`"),
    _make_rule(rf"[*`~](?:(?<=~)~|(?<!~)(?!{_AFTER_TIMES_SIGN})[*`]*)", "", "*", "`", "~~"),
    _make_rule(r"(?<!\w)_+|(?<!_)_+(?!\w)", "", "_"),
    _make_rule(r"(?<!\S)#{1,6}(?!\S)|[•◦▪▫●○■‣⁃]", " ", *"#•◦▪▫●○■‣⁃"),
]
_SPACES = _Rule(re.compile(r"\s(?:\s+|(?<! ))"), " ", _has_irregular_spaces)
_PUNCTUATION = [
    _SPACES,
    _make_rule(r"(?<=\d)[‒–—](?=\d)", "-", *"‒–—"),
    _Rule(re.compile(r" ?(?:(?:[‒–—―]|--+) ?)+| -(?: -)*(?: |$)"), " - ", _has_irregular_dashes),
    _make_rule(r"-(?<=\w-) (?=\w)", "-", "- "),  # a line wrapped at a hyphen
    _make_rule(r"\.(?: ?\.)+ ?", "... ", "..", ". ."),
    _Rule(re.compile(" ?/ ?"), "/", lambda text: "/" in text and (" /" in text or "/ " in text)),
    _make_rule(r"'(?<![\w']')(?=\w)((?:[^']|(?<=\w)'(?=\w)){1,500})(?<! )'(?!\w)", r'"\1"', "'"),
    _Rule(
        re.compile(r" (?:(?<=[(\[] )|(?=[)\]]|[.,;:!?]+(?!\w)))"),
        "",
        make_shape_test({"(": "[", ")": "].,;:!?"}, b" )", b"( "),
    ),
    _make_rule(r'"(?<=\w")([.,])(?!\.)', r'\1"', '".', '",'),
    _Rule(
        re.compile(r"([.!?])(?<=[a-z]{2}.)(?=[A-Z][a-z])"),
        r"\1 ",
        make_shape_test({".": "!?", "A": string.ascii_uppercase}, b".A"),
    ),
    # List markers that open a sentence, where a corpus or an editor has joined the lines.
    _make_rule(r"^ ?(?:[-+] |> ?|\d{1,2}[.)] )+", ""),
    _Rule(
        re.compile(r"""([.!?:]["')]? )(?:[-+] |> ?|1[.)] )+"""),
        r"\1",
        make_shape_test({".": "!?:\"')", "-": "+>1"}, b". -"),
    ),
    _Rule(
        re.compile(r"""([.!?](?<=[\w"')]{4}.)["')]? )\d{1,2}[.)] """),
        r"\1",
        make_shape_test({".": "!?\"')" + string.digits}, b". .."),
    ),
    _Rule(re.compile(r"^ +| +$| (?= )"), "", _has_extra_spaces),
]
_RULES = _CHARACTERS + _MARKUP + _PUNCTUATION


def normalise(text: str) -> str:
    """Returns the text on one line, in one typographic style."""
    for pattern, replacement, applies in _RULES:
        if applies(text):
            text = pattern.sub(replacement, text)
    return text


def count_normalised_words(normalised: str) -> int:
    """Equals `len(normalised.split())`, because a normalised text has only single spaces."""
    return normalised.count(" ") + 1 if normalised else 0


def normalise_with_offsets(text: str) -> tuple[str, np.ndarray]:
    """Returns `normalise(text)` and, for each of its characters, the index in `text`."""
    offsets = np.arange(len(text))
    for rule in _RULES:
        if rule.applies(text):
            text, offsets = _substitute(rule, text, offsets)
    return text, offsets


def _substitute(rule: _Rule, text: str, offsets: np.ndarray) -> tuple[str, np.ndarray]:
    segments, origins, cursor = [], [], 0
    for match in rule.pattern.finditer(text):
        start, end = match.span()
        replace = rule.replacement
        new = match.expand(replace) if isinstance(replace, str) else replace(match)
        # Text that survives inside a match, such as a link's words, keeps its own offsets.
        first = start + max(match[0].find(new), 0)
        segments += [text[cursor:start], new]
        origins += [
            offsets[cursor:start],
            offsets[np.minimum(first + np.arange(len(new)), end - 1)],
        ]
        cursor = end
    if not segments:
        return text, offsets
    return "".join([*segments, text[cursor:]]), np.concatenate([*origins, offsets[cursor:]])
