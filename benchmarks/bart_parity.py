"""Compares a pretrained BART's logits, greedy tokens and 4-beam tokens with transformers'."""

import argparse

import jax
import numpy as np
import torch

from benchmarks.bart_methods import initialise_method
from benchmarks.measure import print_metrics
from benchmarks.peers.bart import Bart
from benchmarks.peers.padding import DEVICE, Variant
from benchmarks.real_texts import load_test_texts
from mgc_jax.array_types import Params
from mgc_jax.batching.packed_batch import PackedBatch
from mgc_jax.methods.mhbart.config import MhBartConfig
from mgc_jax.nn.hub import Pretrained
from mgc_jax.runtime.runtime import Runtime
from mgc_jax.text.records import HUMAN, MACHINE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bart", default="facebook/bart-large-cnn")
    config = MhBartConfig(parser.parse_args().bart, lora_rank=0, window_tokens=1024)
    method, base = initialise_method(config, Runtime()), Pretrained.resolve(config.bart)
    generator, params = method.generator, method.inference_params
    peer = Bart(method, method.params.trainable).to_inference("float32")
    # transformers reads the checkpoint itself, so a wrong parameter name here cannot cancel out.
    reference = peer.bart.from_pretrained(base.name, revision=base.revision or "main")
    peer.bart.load_state_dict(reference.state_dict())
    texts = [*load_test_texts(HUMAN, 5), *load_test_texts(MACHINE, 10)[5:]]
    windows, _ = generator.split_windows(method.preprocessor.tokenize_texts(texts))
    sources = [generator.config.add_special_tokens(window) for window in windows]

    @jax.jit
    def compute_logits(params: Params, batch: PackedBatch) -> jax.Array:
        bart = generator.model.merge_params(params)
        with jax.default_matmul_precision("float32"):
            return bart.compute_logits(bart.decode(batch, bart.encode(batch)))

    positions, max_difference = np.arange(max(map(len, sources)))[None], 0.0
    for source in sources:
        batch = PackedBatch(np.resize(source, positions.shape), positions, positions < len(source))
        actual = np.asarray(compute_logits(params, batch))[: len(source)]
        input_ids = torch.tensor(source[None], device=DEVICE)
        with torch.inference_mode():
            expected = peer.bart(input_ids, labels=input_ids).logits[0].cpu().numpy()
        max_difference = max(max_difference, np.abs(actual - expected).max())
    token_count = sum(map(len, sources))
    print_metrics(texts=len(sources), tokens=token_count, largest_logit_difference=max_difference)

    for num_beams in (1, 4):
        outputs = [x.tokens.tolist() for x in generator.generate(params, sources, num_beams)]
        identical_count = sum(
            [output] == peer.generate(Variant("longest", "eager"), [source], num_beams)
            for output, source in zip(outputs, sources, strict=True)
        )
        token_count = sum(map(len, outputs))
        print_metrics(beams=num_beams, identical=identical_count, output_tokens=token_count)


if __name__ == "__main__":
    main()
