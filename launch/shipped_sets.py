"""The texts on which the shipped detector is calibrated and measured."""

import itertools
import json
import os
from collections.abc import Iterator
from pathlib import Path

from mgc_jax.data.cleaning import remove_preamble, trim_to_whole_sentences
from mgc_jax.data.parallel_files import load_paralfqa
from mgc_jax.data.rewrite_corpora import read_biscope, read_imbd, read_l2r
from mgc_jax.text.normalise import normalise
from mgc_jax.text.records import HUMAN, MACHINE, Document
from mgc_jax.text.sentences import split_sentences

TEST_DOMAINS = ("Business", "EducationMaterial", "MedicalText", "Sports")
SET_NAMES = ("detector-test", "paralfqa-test", "outfox-valid", "outfox-test")
_CALIBRATION_IDS = Path(__file__).with_name("calibration_ids.txt")  # held out of its training


def load_calibration_documents() -> list[Document]:
    ids = set(_CALIBRATION_IDS.read_text().split())
    answers = (x._replace(id=f"paralfqa-{x.id}") for x in load_paralfqa().splits["train"]())
    groups = itertools.chain(
        read_l2r(), read_imbd(), *map(read_biscope, ("Arxiv", "Creative", "Yelp"))
    )
    documents = itertools.chain(answers, (group[0] for group in groups))
    return [_clean_document(document) for document in documents if document.id in ids]


def load_set(name: str) -> list[Document]:
    """OUTFOX's essays are read from $MGC_DATA_DIR/outfox/essays.jsonl."""
    corpus, split = name.split("-")
    if corpus == "paralfqa":
        return list(load_paralfqa().splits[split]())
    if corpus == "outfox":
        return list(_read_outfox(split))
    groups = (x for x in read_l2r() if x[0].domain.removeprefix("l2r-") in TEST_DOMAINS)
    return [_clean_document(document) for group in groups for document in group]


def _read_outfox(split: str) -> Iterator[Document]:
    path = Path(os.environ["MGC_DATA_DIR"]) / "outfox/essays.jsonl"
    for row in map(json.loads, path.read_bytes().splitlines()):
        if row["split"] == split:
            label = HUMAN if row["label"] == "human" else MACHINE
            yield Document(row["id"], row["text"], label, generator=row["source"])


def _clean_document(document: Document) -> Document:
    """Cleans a text as the model's training texts were, so that truncation gives nothing away."""
    text = normalise(document.text)
    if document.label == MACHINE:
        text = remove_preamble(text)
    if document.domain == "biscope-Arxiv":  # the machine texts continue the first sentence
        text = " ".join(split_sentences(text)[1:])
    if document.domain.startswith(("l2r", "imbd")):
        text = trim_to_whole_sentences(text)
    return document._replace(text=f"{text}." if text[-1:].isalnum() else text)
