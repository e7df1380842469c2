"""The public l2r, imbd and biscope corpora: human texts, each with several models' versions."""

import collections
import itertools
import json
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath
from typing import Any

from mgc_jax.data.downloads import CHECKSUMS, fetch_file
from mgc_jax.data.shingles import LeakIndex
from mgc_jax.text.records import HUMAN, MACHINE, SPLITS, Document, RawCorpus

type SourceGroup = list[Document]  # a human text, then its machine counterparts

# The shipped detector's corpus keeps the same domains out of training.
_HELD_OUT_DOMAINS = {
    "l2r-Environmental": "validation",
    "l2r-OnlineContent": "validation",
    "l2r-Business": "test",
    "l2r-EducationMaterial": "test",
    "l2r-MedicalText": "test",
    "l2r-Sports": "test",
}


def load_chat_rewrites() -> RawCorpus:
    """Returns l2r and imbd, split by domain. A held-out text has one rewrite, for equal classes."""
    splits: dict[str, list[Document]] = {name: [] for name in SPLITS}
    training_groups, held_out_texts = [], []
    for index, (human, *machines) in enumerate(itertools.chain(read_l2r(), read_imbd())):
        if split := _HELD_OUT_DOMAINS.get(human.domain):
            splits[split] += [human, machines[index % len(machines)]]
            held_out_texts.append(human.text)
        else:
            training_groups.append([human, *machines])
    held_out = LeakIndex(held_out_texts)  # some texts recur under another domain
    for group in training_groups:
        if not held_out.has_overlap(group[0].text):
            splits["train"] += group
    readers = {name: documents.__iter__ for name, documents in splits.items()}
    return RawCorpus(readers, true_rewrites=True, from_chat_model=True, cut_off=True)


def read_biscope(domain: str) -> Iterator[SourceGroup]:
    files = _read_json_files(f"biscope/Dataset/{domain}/{domain}_")
    texts = {path.stem.partition("_")[2]: rows for path, rows in files.items()}
    for index, human in enumerate(texts.pop("human")):
        machines = {model: rows[index] for model, rows in texts.items()}
        text = human if isinstance(human, str) else human.get("essay") or human["abs"]
        prompt = human.get("prompt") if isinstance(human, dict) else None
        yield _make_source_group(f"biscope-{domain}", index, text, machines, prompt)


def read_l2r() -> Iterator[SourceGroup]:
    by_domain = collections.defaultdict[str, dict[str, list[str]]](dict)
    for path, rows in _read_json_files("l2r/").items():
        by_domain[path.parent.name][path.stem] = rows
    for domain, texts in by_domain.items():
        for index, human in enumerate(texts.pop("human")):
            machines = {model: rows[index] for model, rows in texts.items()}
            yield _make_source_group(f"l2r-{domain}", index, human, machines)


def read_imbd() -> Iterator[SourceGroup]:
    """Merges the files, because the same human text recurs in many of them."""
    by_domain = collections.defaultdict[str, dict[str, dict[str, str]]](dict)
    for path, rows in _read_json_files("imbd/").items():
        domain, task, _ = path.name.split("_", 2)
        for human, machine in zip(rows["original"], rows["rewritten"], strict=True):
            by_domain[domain].setdefault(human, {})[f"{path.parent.name}-{task}"] = machine
    for domain, rewrites in by_domain.items():
        for index, (human, machines) in enumerate(rewrites.items()):
            yield _make_source_group(f"imbd-{domain}", index, human, machines)


def _read_json_files(prefix: str) -> dict[PurePosixPath, Any]:
    names = sorted(name for name in CHECKSUMS if name.startswith(prefix))
    return {PurePosixPath(name): json.loads(fetch_file(name).read_bytes()) for name in names}


def _make_source_group(
    domain: str, index: int, human: str, machines: Mapping[str, str], group: str | None = None
) -> SourceGroup:
    name = f"{domain}-{index + 1}"
    original = Document(f"{name}-human", human, HUMAN, group or name, name, domain)
    return [original] + [
        original._replace(id=f"{name}-{model}", text=text, label=MACHINE, generator=model)
        for model, text in machines.items()
    ]
