"""Smooths sentence logits into machine passages of whole sentences."""

import dataclasses
import itertools

import numpy as np

_TRANSITION_PENALTY = 40.0  # in logits summed over tokens
_MIN_SPAN_TOKENS = 24


@dataclasses.dataclass(frozen=True)
class SentenceLogits:
    """One pass's evidence about the consecutive sentences of a normalised text."""

    document_logit: float
    logits: np.ndarray  # the mean token logit of each sentence
    token_counts: np.ndarray
    ends: np.ndarray  # the character offset at which each sentence ends

    def compute_mean_logit(self, start: int, end: int) -> float:
        """Returns the mean token logit of the sentences `start` to `end - 1`."""
        return float(np.average(self.logits[start:end], weights=self.token_counts[start:end]))


def find_machine_runs(sentences: SentenceLogits) -> list[tuple[int, int]]:
    """Returns the (start, end) sentence ranges of a flagged text's machine passages.

    A flagged text has at least one: if decoding finds none, the flag rests on the whole text.
    """
    is_machine = _decode_viterbi(sentences.logits * sentences.token_counts)
    runs, start = [], 0
    for label, members in itertools.groupby(is_machine):
        end = start + len(list(members))
        if label and sentences.token_counts[start:end].sum() >= _MIN_SPAN_TOKENS:
            runs.append((start, end))
        start = end
    return runs or [(0, len(is_machine))]


def _decode_viterbi(evidence: np.ndarray) -> list[bool]:
    """Maximises the evidence of the machine sentences, less a penalty per change of label."""
    # With two states, the forward pass needs only the margin of machine over human.
    margins, margin = [], 0.0
    for value in evidence.tolist():
        margin = min(max(margin, -_TRANSITION_PENALTY), _TRANSITION_PENALTY) + value
        margins.append(margin)
    labels = [margins[-1] > 0]
    for margin in reversed(margins[:-1]):
        labels.append(margin > (-_TRANSITION_PENALTY if labels[-1] else _TRANSITION_PENALTY))
    return labels[::-1]
