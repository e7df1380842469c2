"""Pretrained checkpoints, from the Hugging Face Hub or a directory in its layout."""

import collections
import dataclasses
import functools
import json
from pathlib import Path
from typing import Any, NamedTuple, NoReturn, Self

from mgc_jax.array_types import Params
from mgc_jax.artifacts.tensors import read_tensor_shapes, read_tensors
from mgc_jax.errors import UserError
from mgc_jax.nn.hub_names import HubNames, normalise_hub_name
from mgc_jax.text.tokenizer import Tokenizer

type HubConfig = dict[str, Any]  # a checkpoint's config.json

SAFETENSORS_FILES = ("model.safetensors", "model.safetensors.index.json")
PICKLE_FILES = ("pytorch_model.bin", "pytorch_model.bin.index.json")
MAX_HUB_TIMEOUT_SECONDS = 86_400
_PINNED_REVISIONS = {
    "distilbert/distilroberta-base": "fb53ab8802853c8e4fbdbcd0529f21fc6f459b2b",
    "FacebookAI/roberta-base": "e2da8e2f811d1448a5b465c236feacd80ffbac7b",
    "FacebookAI/roberta-large": "722cf37b1afa9454edce342e7895e588b6ff1d59",
    "openai-community/roberta-base-openai-detector": "6cba99c003b711c7fe94f8a3aa2be35a792cb6fa",
    "openai-community/roberta-large-openai-detector": "38f3e0ccf205e9c4e0b38ae9d75ec948141bf832",
    "facebook/bart-base": "aadd2ab0ae0c8268c7c9693540e9904811f36177",
    "facebook/bart-large-cnn": "37f520fa929c961707657b28798b30c003dd100b",
    "google-bert/bert-base-uncased": "86b5e0934494bd15c9632b12f734a8a67f723594",
    "answerdotai/ModernBERT-base": "8949b909ec900327062f0ebf497f51aef5e6f0c8",
    "distilbert/distilbert-base-uncased": "12040accade4e8a0f71eabdb258fecc2e7e948be",
    "FacebookAI/xlm-roberta-base": "e73636d4f797dec63c3081bb6ed5c7b0bb3f2089",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
}


def limit_hub_timeout() -> None:
    """Caps HF_HUB_ETAG_TIMEOUT. Some Hub mirrors set a value that overflows `epoll`'s timeout."""
    from huggingface_hub import constants

    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, MAX_HUB_TIMEOUT_SECONDS)


class TensorInfo(NamedTuple):
    path: Path
    key: str
    shape: tuple[int, ...]


class _CheckedConfig(dict[str, Any]):
    """A config.json that names itself when a required key is missing."""

    def __init__(self, path: Path) -> None:
        super().__init__(json.loads(path.read_bytes()))
        self._path = path

    def __missing__(self, key: str) -> NoReturn:
        raise UserError(f"{self._path} has no key {key}. Save the model again with transformers.")


@dataclasses.dataclass(frozen=True)
class Pretrained:
    name: str
    revision: str | None  # a commit on the Hub; None for a directory

    @classmethod
    def resolve(cls, reference: str) -> Self:
        """Resolves a directory, `owner/name` or `owner/name@revision`."""
        if Path(reference).is_dir():
            return cls(reference, None)
        name, _, revision = reference.partition("@")
        unresolved = cls(name, revision or _PINNED_REVISIONS.get(name, "main"))
        return cls(name, unresolved.get_file("config.json").parent.name)

    @property
    def pinned_reference(self) -> str | None:
        """Resolves to the same weights on any machine. None for a directory."""
        return self.revision and f"{self.name}@{self.revision}"

    def get_file(self, file_name: str) -> Path:
        if path := self._find_local_file(file_name) or self._download_file(file_name):
            return path
        raise UserError(f"{self.name} has no {file_name}. Save the model and its tokenizer there.")

    def read_config(self, *model_types: str) -> HubConfig:
        path = self.get_file("config.json")
        try:
            config = _CheckedConfig(path)
        except (ValueError, TypeError):
            raise UserError(f"{path} is not a JSON object. Restore the file.") from None
        if config.get("model_type") not in model_types:
            raise UserError(
                f"{self.name} is a {config.get('model_type')} model. "
                f"Name a {' or '.join(model_types)} model."
            )
        return config

    def load_tokenizer(self) -> Tokenizer:
        return Tokenizer.load(self.get_file("tokenizer.json"))

    @functools.cached_property
    def tensors(self) -> dict[str, TensorInfo]:
        """The checkpoint's tensors, by normalised Hub name."""
        tensors: dict[str, TensorInfo] = {}
        for path in self._find_weight_files():
            for key, shape in read_tensor_shapes(path).items():
                name = normalise_hub_name(key)
                if name in tensors:
                    raise UserError(
                        f"{self.name} has both {tensors[name].key} and {key}, which name the same "
                        "parameter. Save the model again with transformers."
                    )
                tensors[name] = TensorInfo(path, key, shape)
        return tensors

    def load_params(self, names: HubNames) -> Params:
        """Reads exactly the parameters `names`, as float32."""
        keys_by_path = collections.defaultdict[Path, dict[str, str]](dict)
        for name, hub_names in names.items():
            tensor = next((self.tensors[x] for x in hub_names if x in self.tensors), None)
            if tensor is None:
                raise UserError(
                    f"{self.name} has no tensor {hub_names[0]}. Check the model's name, and any "
                    "setting of its layer count."
                )
            keys_by_path[tensor.path][name] = tensor.key
        params: Params = {}
        for path, keys in keys_by_path.items():
            tensors = read_tensors(path, keys.values())
            params |= {name: tensors[key] for name, key in keys.items()}
        return params

    def _find_weight_files(self) -> list[Path]:
        """Tries both local layouts before any download, so a warm cache needs no connection."""
        for find_file in (self._find_local_file, self._download_file):
            if path := find_file(SAFETENSORS_FILES[0]):
                return [path]
            if index_path := find_file(SAFETENSORS_FILES[1]):
                return [self.get_file(name) for name in _read_shard_names(index_path)]
        raise UserError(
            f"{self.name} has no model.safetensors. Weights in PyTorch's pickle format "
            "(pytorch_model.bin) are not read: convert them with transformers' save_pretrained, "
            "and name the new directory."
        )

    def _find_local_file(self, file_name: str) -> Path | None:
        if self.revision is None:
            path = Path(self.name) / file_name
            return path if path.is_file() else None
        import huggingface_hub

        try:
            cached = huggingface_hub.try_to_load_from_cache(
                self.name, file_name, revision=self.revision
            )
        except ValueError:  # not a valid repository id, which the download reports
            return None
        return Path(cached) if isinstance(cached, str) else None

    def _download_file(self, file_name: str) -> Path | None:
        """Returns None if the repository exists and has no such file."""
        if self.revision is None:
            return None
        import huggingface_hub
        from huggingface_hub.errors import RemoteEntryNotFoundError

        limit_hub_timeout()
        try:
            path = huggingface_hub.hf_hub_download(self.name, file_name, revision=self.revision)
        except RemoteEntryNotFoundError:
            return None
        except Exception as error:  # the Hub's errors and its HTTP client's share no base class
            raise UserError(
                f"{self.name} is not a directory, and its {file_name} could not be downloaded from "
                f"the Hugging Face Hub ({type(error).__name__}). Check the name and the network, "
                "or name a directory that contains the model."
            ) from None
        return Path(path)


def _read_shard_names(index_path: Path) -> list[str]:
    try:
        return sorted(set(json.loads(index_path.read_bytes())["weight_map"].values()))
    except (ValueError, KeyError, TypeError, AttributeError):
        raise UserError(f"{index_path} has no valid weight_map. Restore the file.") from None
