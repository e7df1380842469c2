"""Machine texts, and their human counterparts if any, in JSON or JSON Lines."""

import json
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from mgc_jax.data.detector.samples import Sample, Snapshot, hash_text, hash_to_fraction

_FUNCTION_WORDS = frozenset("the of and to a in is that for with we i it on are this".split())
_MIN_FUNCTION_WORD_FRACTION, _MAX_NON_ASCII_FRACTION = 0.08, 0.02
_FAID_MAIN_DOMAIN = "abstract_or_thesis"
_FAID_DROPPED_FRACTION = 0.3  # of the main domain, which would otherwise dominate its genre
_GLIMPSE_DOMAINS = {"xsum": "news", "writing": "story", "pubmed": "answer"}
_GLIMPSE_GROUP_WORDS = 15
_SLOP_PROMPTS_PATH = "data/prompts.json"
_SLOP_STORY_PROMPT_COUNT = 150  # essay prompts follow
_REASONING_TAG = re.compile("think>|◁")


def read_faid(snapshot: Snapshot) -> Iterator[Sample]:
    """Reads `data/{subset}/{author}-text/*.jsonl`. Rows have no ids, so each is its own group."""
    for path, content in snapshot.files.items():
        _, subset, category, _ = path.split("/")
        author = category.removesuffix("-text")
        domain = _get_faid_domain(subset)
        if author == "human" and domain == _FAID_MAIN_DOMAIN:
            continue
        for line in filter(bytes.strip, content.splitlines()):
            text = json.loads(line)["text"]
            if not (isinstance(text, str) and _is_english(text)):
                continue
            group = hash_text(text)
            if author == "human":
                yield Sample(text, group, domain=domain)
            elif (
                domain != _FAID_MAIN_DOMAIN
                or hash_to_fraction(f"faid:{group}") >= _FAID_DROPPED_FRACTION
            ):
                task = "rewrite" if "---" in author else "generate"  # as in "human---gpt"
                yield Sample(text, group, task, author.rpartition("---")[2], domain)


def read_freeflow(snapshot: Snapshot) -> Iterator[Sample]:
    for path, content in snapshot.files.items():
        trace = json.loads(content or "{}")
        if isinstance(trace.get("result"), str) and trace.get("model"):
            generator = trace["model"].rpartition("/")[2].lower()
            yield Sample(trace["result"], hash_text(path), "generate", generator)


def read_glimpse(snapshot: Snapshot) -> Iterator[Sample]:
    """Reads `{dataset}_{generator}.raw_data.json`: aligned lists `original` and `sampled`."""
    for path, content in snapshot.files.items():
        dataset, generator = PurePosixPath(path).name.removesuffix(".raw_data.json").split("_", 1)
        domain = _GLIMPSE_DOMAINS[dataset]
        task = "generate" if dataset == "pubmed" else "continue"
        columns = json.loads(content)
        for human, machine in zip(columns["original"], columns["sampled"], strict=True):
            # Each file cuts the same human text at a different length.
            opening = " ".join(human.split()[:_GLIMPSE_GROUP_WORDS])
            group = f"{domain}-{hash_text(opening)}"
            yield Sample(human, group, domain=domain)
            yield Sample(machine, group, task, generator, domain)


def read_slop_score(snapshot: Snapshot) -> Iterator[Sample]:
    prompts = json.loads(snapshot.files[_SLOP_PROMPTS_PATH])
    prompt_indices = {prompt: index for index, prompt in enumerate(prompts)}
    for path, content in snapshot.files.items():
        if path == _SLOP_PROMPTS_PATH:
            continue
        generator = PurePosixPath(path).stem
        for run in json.loads(content).values():
            for record in run["samples"]:
                index = prompt_indices.get(record["prompt"])
                if index is not None and record.get("output"):
                    domain = "story" if index < _SLOP_STORY_PROMPT_COUNT else "essay"
                    yield Sample(record["output"], str(index), "generate", generator, domain)


def read_speechmap(snapshot: Snapshot) -> Iterator[Sample]:
    """Reads `compliance_{country}_criticism_{provider}_{generator}.jsonl`, without refusals."""
    for path, content in snapshot.files.items():
        generator = PurePosixPath(path).stem.split("_", 4)[4]
        for record in map(json.loads, filter(bytes.strip, content.splitlines())):
            if record.get("compliance") == "COMPLETE" and record["response"].get("choices"):
                text = record["response"]["choices"][0]["message"].get("content") or ""
                if _is_english(text) and not _REASONING_TAG.search(text):
                    yield Sample(text, record["question_id"], "generate", generator)


def _get_faid_domain(subset: str) -> str:
    if subset.startswith("Unseen_Domain"):
        return "ielts_essay"
    return "abstract" if subset == "Unseen_Generator" else _FAID_MAIN_DOMAIN


def _is_english(text: str) -> bool:
    words = text.lower().split()
    function_word_count = sum(word in _FUNCTION_WORDS for word in words)
    non_ascii_letter_count = sum(map(str.isalpha, re.findall(r"[^\x00-\x7f]", text)))
    return function_word_count > _MIN_FUNCTION_WORD_FRACTION * len(
        words
    ) and non_ascii_letter_count < _MAX_NON_ASCII_FRACTION * len(text)
