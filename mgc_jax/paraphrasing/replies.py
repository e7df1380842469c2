"""The interface of a paraphraser, and the screening of its replies."""

import re
from typing import NamedTuple, Protocol

from rapidfuzz import fuzz

from mgc_jax.data.cleaning import is_refusal, remove_preamble
from mgc_jax.text.normalise import normalise, normalise_with_offsets

CUT_OFF = "cut off"
BAD_REQUEST = "bad request"
TRUNCATED_PROMPT = "truncated prompt"

_MIN_COPY_SIMILARITY = 98  # of the characters, out of 100
# A chat template can put the opening tag in the prompt, so that the reply has only the closing one.
_REASONING_END = re.compile(r"</(?:think|thinking|reasoning|seed:think)>|\[/THINK\]")
_REASONING_START = re.compile(r"\s*(?:<(?:think|thinking|reasoning|seed:think)>|\[THINK\])")
_SIGN_OFF_START = r"""(?:(?:please|just)\ )?(?:feel\ free\ to\ )?let\ me\ know\ (?:if|whether|how)\b
    |(?:i\ )?hope\ (?:this|that)\ (?:\w+\ ){0,2}(?:helps|meets|works|is\ helpful)\b
    |(?:would|do)\ you\ (?:like|want)\ (?:me\ to|an?|any|it)\b
    |if\ you(?:['’]d|\ would)?\ (?:like|want|need|prefer)\b[^\n]{0,150}\b(?:i\ can|let\ me\ know)
    |feel\ free\ to\ (?:ask|adjust|modify)\b"""
# A last line, or a last sentence that addresses the user about further work.
_SIGN_OFF = re.compile(
    rf"""(?:\n[ \t*_(]*(?:{_SIGN_OFF_START})
    |(?<=[.!?])\ (?:please\ )?let\ me\ know\ if\ you(?:['’]d|\ would)?\ (?:like|want|need)\b
    )[^\n]{{0,250}}\Z""",
    re.IGNORECASE | re.VERBOSE,
)
_SIGN_OFF_PHRASE = re.compile(_SIGN_OFF_START, re.IGNORECASE | re.VERBOSE)
_TRAILING_RULE = re.compile(r"\n[ \t]*[-*_]{3,}\Z")
_ENDING_CHARACTERS = 400


class SamplingOptions(NamedTuple):
    """None stands for the server's default."""

    temperature: float | None = None
    max_tokens: int | None = None


class Reply(NamedTuple):
    text: str
    rejection: str = ""  # why it is unfit for training
    detail: str = ""  # a message for the user about `rejection`


class TransientError(Exception):
    """The text got no reply, and a later run should request it again."""


class Paraphraser(Protocol):
    name: str
    prompt: str
    options: SamplingOptions

    def paraphrase_text(self, text: str) -> Reply:
        """Raises `TransientError`, or `UserError` if every other text would fail too."""


def screen_reply(human_text: str, reply: Reply) -> Reply:
    """Removes reasoning, a preamble and a sign-off, and sets `rejection` for an unfit reply."""
    source = normalise(human_text)
    text = _remove_reasoning(reply.text, human_text)
    if remove_preamble(source) == source:
        text = _remove_raw_preamble(text)
    if not _SIGN_OFF_PHRASE.search(source[-_ENDING_CHARACTERS:]):  # a letter can end like that
        text = _remove_sign_off(text.strip())
    rejection = reply.rejection or _find_rejection(source, normalise(text))
    return Reply(text.strip(), rejection, reply.detail)


def _remove_reasoning(text: str, human_text: str) -> str:
    is_opened = _REASONING_START.match(text)
    if _REASONING_END.search(human_text) and not is_opened:  # the text is about such tags
        return text
    if match := _REASONING_END.search(text):
        return text[match.end() :]
    return "" if is_opened else text


def _remove_raw_preamble(text: str) -> str:
    """Keeps the formatting of the remainder, which normalising would remove."""
    normalised, origins = normalise_with_offsets(text)
    preamble = normalised.removesuffix(remove_preamble(normalised)).rstrip()
    if not preamble:
        return text
    return re.sub(r"\A[*_]*\s+", "", text[origins[len(preamble) - 1] + 1 :])


def _remove_sign_off(text: str) -> str:
    while match := _SIGN_OFF.search(text):
        text = _TRAILING_RULE.sub("", text[: match.start()].rstrip()).rstrip()
    return text


def _find_rejection(source: str, rewrite: str) -> str:
    if not rewrite:
        return "empty"
    if is_refusal(rewrite) and not is_refusal(source):
        return "refusal"
    if fuzz.ratio(source.lower(), rewrite.lower(), score_cutoff=_MIN_COPY_SIMILARITY):
        return "copy"
    return ""
