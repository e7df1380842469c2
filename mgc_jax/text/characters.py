"""Invisible characters, homoglyphs and surrogates."""

import regex

INVISIBLE = regex.compile(r"[\p{Default_Ignorable_Code_Point}\p{Cf}]+")
_HIDDEN = regex.compile(  # an emoji's own joiners and selectors are not obfuscation
    r"(?<!\p{Extended_Pictographic}[\ufe0f\p{Emoji_Modifier}]?(?=[\u200d\ufe0f]))"
    r"[\p{Default_Ignorable_Code_Point}\p{Cf}\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f]"
)

_CYRILLIC = dict(
    zip("аеорсухіјѕԁһԛԝӏкАВЕКМНОРСТХУІЈЅԚԜҮӀ", "aeopcyxijsdhqwlkABEKMHOPCTXYIJSQWYI", strict=True)
)
_GREEK = dict(zip("αικνορυχγϲϳΑΒΕΖΗΙΚΜΝΟΡΤΥΧϹͿ", "aikvopuxycjABEZHIKMNOPTYXCJ", strict=True))
HOMOGLYPHS = _CYRILLIC | _GREEK
_TO_LATIN = str.maketrans(HOMOGLYPHS)
HOMOGLYPH = regex.compile(f"[{''.join(HOMOGLYPHS)}]")

_LATIN = regex.compile(r"\p{Latin}")
_CYRILLIC_OR_GREEK = regex.compile(r"[\p{Cyrillic}\p{Greek}]")


def fold_homoglyphs(word: str) -> str:
    """Returns the word in Latin letters, unless it is a real Cyrillic or Greek word."""
    folded = word.translate(_TO_LATIN)
    return word if _CYRILLIC_OR_GREEK.search(folded) and not _LATIN.search(word) else folded


def is_latin_script(text: str) -> bool:
    """Returns whether Latin letters outnumber Cyrillic and Greek ones.

    Homoglyphs count for neither script, so substituting more of them does not change the result.
    """
    foreign = _CYRILLIC_OR_GREEK.findall(HOMOGLYPH.sub("", text))
    return len(_LATIN.findall(text)) >= len(foreign)


def find_obfuscations(text: str) -> dict[int, str]:
    """Maps the index of each hidden character and folded homoglyph to its kind."""
    obfuscations = {match.start(): "hidden" for match in _HIDDEN.finditer(text)}
    if HOMOGLYPH.search(text) and is_latin_script(text):
        for word in regex.finditer(r"[\w\p{Cf}]+", text):
            if fold_homoglyphs(word[0]) != word[0]:
                for homoglyph in HOMOGLYPH.finditer(word[0]):
                    obfuscations[word.start() + homoglyph.start()] = "look-alike"
    return obfuscations


def escape_surrogates(text: str) -> str:
    """Escapes undecodable bytes and lone surrogates, which UTF-8 cannot represent."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()
