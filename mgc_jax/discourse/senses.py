"""The discourse senses of the Penn Discourse Treebank, and the codes that stand for them."""

import numpy as np

INVENTORIES = {
    "pdtb3": (
        "Temporal.Asynchronous",
        "Temporal.Synchronous",
        "Contingency.Cause",
        "Contingency.Cause+Belief",
        "Contingency.Condition",
        "Contingency.Purpose",
        "Comparison.Contrast",
        "Comparison.Concession",
        "Expansion.Conjunction",
        "Expansion.Instantiation",
        "Expansion.Equivalence",
        "Expansion.Level-of-detail",
        "Expansion.Manner",
        "Expansion.Substitution",
    ),
    "pdtb2": (
        "Temporal.Asynchronous",
        "Temporal.Synchrony",
        "Contingency.Cause",
        "Contingency.Pragmatic cause",
        "Comparison.Contrast",
        "Comparison.Concession",
        "Expansion.Conjunction",
        "Expansion.Instantiation",
        "Expansion.Restatement",
        "Expansion.Alternative",
        "Expansion.List",
    ),
}
# An approximation, not checked against the PDTB 3 manual.
_TO_PDTB2 = {
    "expansion.level-of-detail": "expansion.restatement",
    "expansion.equivalence": "expansion.restatement",
    "expansion.manner": "expansion.restatement",
    "expansion.substitution": "expansion.alternative",
    "expansion.disjunction": "expansion.alternative",
    "temporal.synchronous": "temporal.synchrony",
    "contingency.cause+belief": "contingency.pragmatic cause",
    "contingency.purpose": "contingency.cause",
    "comparison.similarity": "expansion.conjunction",
}

FIRST_SENTENCE_CODE = 0  # the paper's [CLS] code, for a document's first sentence
CONTINUATION_CODE = 1  # the rest of a sentence that was too long for the encoder
SENSE_OFFSET = 2
CODE_COUNT = SENSE_OFFSET + max(map(len, INVENTORIES.values()))


def get_code_names(inventory: str) -> tuple[str, ...]:
    return ("[CLS]", "[continued]", *INVENTORIES[inventory])


def find_sense_index(label: str, inventory: str) -> int | None:
    """Returns the index of a PDTB 2 or 3 label in `inventory`, or None if it has none."""
    label = ".".join(label.lower().split(".")[:2])
    if inventory == "pdtb2":
        label = _TO_PDTB2.get(label, label)
    senses = [sense.lower() for sense in INVENTORIES[inventory]]
    return senses.index(label) if label in senses else None


def build_code_table(source: str, target: str) -> np.ndarray:
    """Returns the code in inventory `target` of each sense of inventory `source`.

    Condition is not among PDTB 2's eleven senses, so it takes the code of its sibling, Cause.
    """
    indices = [find_sense_index(sense, target) for sense in INVENTORIES[source]]
    cause = INVENTORIES[target].index("Contingency.Cause")
    return np.array([cause if i is None else i for i in indices], np.uint8) + SENSE_OFFSET
