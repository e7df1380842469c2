"""What each outcome means and what to do next, in words for a teacher, a student or a parent."""

from typing import NamedTuple

from mgc_jax.report.labels import Outcome, format_machine_share
from mgc_jax.results import Result

CAUTION = "A flag is evidence to look into, not proof."
_NOT_PROOF = (
    "This is a reason to ask questions. It is not proof, and not the chance that the writer is "
    "at fault: grammar and translation tools can have the same effect."
)
_STEPS_AFTER_FLAG = (
    "Ask for notes, drafts or the document's version history.",
    "Talk with the writer about the ideas, the sources and any tools that they used.",
    "Compare it with work that you watched them write. Never decide on this result alone.",
)


class Explanation(NamedTuple):
    headline: str
    meaning: str = ""
    next_steps: tuple[str, ...] = ()


def explain_result(result: Result, outcome: Outcome) -> Explanation:
    match outcome:
        case "machine":
            headline = "This reads as if a machine wrote or reworded it."
            return Explanation(headline, _NOT_PROOF, _STEPS_AFTER_FLAG)
        case "partly_machine":
            headline = (
                f"Part of this, {format_machine_share(result)} of the scored words, reads as if a "
                "machine wrote or reworded it."
            )
            return Explanation(headline, _NOT_PROOF, _STEPS_AFTER_FLAG)
        case "inconclusive":
            side = "just past" if result.verdict == "machine" else "just short of"
            return Explanation(
                "This is too close to call.",
                f"Its score is {side} the line for a flag, where a small edit can change the "
                "result. Honest writing sometimes scores this high.",
                (
                    "Do not count this result against the writer.",
                    "If you have other grounds for concern, ask about notes and drafts.",
                ),
            )
        case "human":
            return Explanation(
                "There is not enough evidence to flag this.",
                "That does not show that no machine was used.",
            )
        case "abstain":
            return Explanation(
                f"There is no verdict, because the text is {result.reason}.",
                "This says nothing about who wrote it.",
            )
        case "error":
            return Explanation("This could not be checked.", result.reason)
