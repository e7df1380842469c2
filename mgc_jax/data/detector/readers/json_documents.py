"""Human prose in JSON: F1000RD, PeerRead, PubMedQA, SQuAD's format and SQuALITY."""

import json
import random
import re
from collections.abc import Iterator

from mgc_jax.data.detector.passages import (
    BREAK,
    collapse_whitespace,
    make_passage_samples,
    split_at_blank_lines,
    split_lines,
)
from mgc_jax.data.detector.samples import Sample, Snapshot

# The review form's fixed text, and sentences with inlined citation numbers.
_F1000_NON_PROSE = re.compile(
    r"^(I|We) confirm that|^(Yes|No|Partly)\b|Reviewer Expertise|[a-z] \d+([,–] ?\d+)*[.,] "
)
_REVIEW_FORM_HEADING = re.compile(r"(?m)^- (Strengths|Weaknesses|General Discussion):")
_SUMMARIES_PER_QUESTION = 2


def read_f1000rd(snapshot: Snapshot) -> Iterator[Sample]:
    for path, content in snapshot.files.items():
        paragraphs = []
        for node in json.loads(content)["nodes"]:
            # Upstream's parser inserts a space after the opening bracket of a cross-reference.
            text = re.sub(r"([(\[]) ", r"\1", node["content"]) if node["ntype"] == "p" else BREAK
            paragraphs.append(BREAK if _F1000_NON_PROSE.search(text) else text)
        article_id = path.split("/")[2]
        yield from make_passage_samples(snapshot, path, paragraphs, article_id)


def read_peerread(snapshot: Snapshot) -> Iterator[Sample]:
    for path, content in snapshot.files.items():
        for review in json.loads(content)["reviews"]:
            text = _REVIEW_FORM_HEADING.sub("\n\n#\n\n", review["comments"])
            yield from make_passage_samples(snapshot, path, split_at_blank_lines(text))


def read_pubmedqa(snapshot: Snapshot) -> Iterator[Sample]:
    for content in snapshot.files.values():
        for pubmed_id, record in json.loads(content).items():
            abstract = " ".join([*record["CONTEXTS"], record["LONG_ANSWER"]])
            yield Sample(collapse_whitespace(abstract), pubmed_id)


def read_squad(snapshot: Snapshot) -> Iterator[Sample]:
    for content in snapshot.files.values():
        for article in json.loads(content)["data"]:
            for paragraph in article["paragraphs"]:
                yield Sample(collapse_whitespace(paragraph["context"]), article["title"])


def read_squality(snapshot: Snapshot) -> Iterator[Sample]:
    for content in snapshot.files.values():
        for story in map(json.loads, content.splitlines()):
            for question in story["questions"]:
                rng = random.Random(question["question_text"])
                for response in rng.sample(question["responses"], _SUMMARIES_PER_QUESTION):
                    paragraphs = map(collapse_whitespace, split_lines(response["response_text"]))
                    yield Sample("\n\n".join(paragraphs), story["metadata"]["passage_id"])
