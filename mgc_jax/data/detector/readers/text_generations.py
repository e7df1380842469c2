"""Machine texts, and their human counterparts if any, in plain text files."""

import re
import urllib.parse
from collections.abc import Iterator
from pathlib import PurePosixPath

from mgc_jax.data.detector.samples import Sample, Snapshot, hash_text

_GHOSTBUSTER_DOMAINS = {"essay": "essay", "reuter": "news", "wp": "story"}
_GHOSTBUSTER_GPT_VARIANTS = ("gpt", "gpt_prompt1", "gpt_prompt2", "gpt_semantic", "gpt_writing")
_HART_DOMAINS = {"arxiv": "abstract", "writing": "story"}
_HART_RECORD_SEPARATOR = re.compile(r"^=====+\s*$", re.MULTILINE)
_HART_FIELD_NAME = re.compile(
    r"^\ufeff?# (id|domain|url|title or prompt|generation)\s*\n", re.MULTILINE
)


def read_ghostbuster(snapshot: Snapshot) -> Iterator[Sample]:
    """Reads `{dataset}/{author}/{id}.txt`, with one of the five GPT prompt variants per id."""
    for path, text in snapshot.iter_texts():
        dataset, author, text_id = path.removesuffix(".txt").split("/", 2)
        if author == "undetectable":
            yield Sample(text, f"{author}-{text_id}", "humanise", "undetectable.ai", "various")
            continue
        group, domain = f"{dataset}-{text_id}", _GHOSTBUSTER_DOMAINS[dataset]
        variant_index = int(hash_text(group), 16) % len(_GHOSTBUSTER_GPT_VARIANTS)
        if author == "human":
            yield Sample(text, group, domain=domain)
        elif author == "claude":
            yield Sample(text, group, "generate", "claude", domain)
        elif author == _GHOSTBUSTER_GPT_VARIANTS[variant_index]:
            yield Sample(text, group, "generate", "gpt-3.5-turbo", domain)


def read_hart(snapshot: Snapshot) -> Iterator[Sample]:
    """Reads machine originals, and their versions after a humanising tool or a human editor."""
    for path, text in snapshot.iter_texts():
        for record in _HART_RECORD_SEPARATOR.split(text):
            parts = _HART_FIELD_NAME.split(record)
            fields = dict(zip(parts[1::2], map(str.strip, parts[2::2]), strict=True))
            if "generation" not in fields:
                continue
            if "/origin/" in path:
                task, generator = "generate", "unknown"
            elif "url" in fields:
                tool = urllib.parse.urlsplit(fields["url"]).netloc.removeprefix("www.")
                task, generator = "humanise", tool
            else:
                task, generator = "humanise", "unknown+human-editor"
            domain = _HART_DOMAINS.get(fields["domain"], fields["domain"])
            yield Sample(fields["generation"], fields["id"], task, generator, domain)


def read_toefl(snapshot: Snapshot) -> Iterator[Sample]:
    """Reads `{human,chatgpt}/{topic}.txt`."""
    for path, text in snapshot.iter_texts():
        topic = PurePosixPath(path).stem
        if "/human/" in path:
            yield Sample(text, topic)
        else:
            yield Sample(text, topic, "generate", "chatgpt-2022-12")
