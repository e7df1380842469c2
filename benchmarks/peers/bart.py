"""transformers' BART: rewriting, one-pass scoring and MhBART's loss."""

from collections.abc import Sequence

import numpy as np
import torch
import transformers
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import pad, softplus

from benchmarks.peers.modules import Peer, load_hub_params
from benchmarks.peers.padding import (
    PaddedGroups,
    Variant,
    get_lengths,
    group_sequences,
    pad_sequences,
)
from mgc_jax.array_types import Params
from mgc_jax.methods.mhbart.method import MhBartMethod
from mgc_jax.nn.hub import Pretrained

_MAX_LOGIT_ROWS = 8192  # 1.6 GB of float32 logits; those of a GPU's whole batch would not fit
# cuDNN's attention builds a plan for each shape, and every decoding step has a new one.
_DECODING_BACKENDS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


class Bart(Peer):
    def __init__(self, method: MhBartMethod, params: Params) -> None:
        super().__init__()
        self._config, self._generator = method.config, method.generator
        self._architecture = architecture = method.params.architecture
        fields = Pretrained.resolve(method.params.base or method.config.bart).read_config("bart")
        fields |= {"attention_dropout": 0.0, "activation_dropout": 0.0}
        fields |= {"dropout": method.config.dropout, "attn_implementation": "sdpa"}
        self.bart = transformers.BartForConditionalGeneration(transformers.BartConfig(**fields))
        load_hub_params(self.bart.model, params, architecture.get_hub_names())
        # A summariser's defaults would force a minimum length and forbid repeated n-grams.
        self.bart.generation_config = transformers.GenerationConfig(
            decoder_start_token_id=architecture.eos_id,
            forced_bos_token_id=architecture.bos_id,
            eos_token_id=architecture.eos_id,
            pad_token_id=architecture.pad_id,
        )

    def generate(
        self, variant: Variant, sources: Sequence[np.ndarray], num_beams: int = 1
    ) -> list[list[int]]:
        """Truncates each output at the maximum length that `BartGenerator` gives it."""
        lengths, generate_batch = (
            get_lengths(sources),
            self.bind_engine(self.generate_batch, variant),
        )
        outputs = {}
        for group in group_sequences(lengths, variant):
            source_NT = pad_sequences([sources[index] for index in group])
            max_lengths = self._generator.get_max_lengths(lengths[group])
            rows = generate_batch(source_NT, num_beams, int(max_lengths.max())).cpu()
            for index, row, max_length in zip(group, rows, max_lengths, strict=True):
                outputs[index] = row[row != self._architecture.pad_id][:max_length].tolist()
        return [outputs[index] for index in range(len(sources))]

    def generate_batch(
        self, source_NT: torch.Tensor, num_beams: int, max_length: int
    ) -> torch.Tensor:
        with sdpa_kernel(_DECODING_BACKENDS):
            return self.bart.generate(
                source_NT.clamp(min=0),
                attention_mask=source_NT >= 0,
                num_beams=num_beams,
                max_length=max_length,
            )

    def encode(self, source_NT: torch.Tensor) -> torch.Tensor:
        return self.bart.model.encoder(source_NT.clamp(min=0), source_NT >= 0).last_hidden_state

    def decode(
        self, target_NT: torch.Tensor, encoded_NTD: torch.Tensor, source_NT: torch.Tensor
    ) -> torch.Tensor:
        input_ids = pad(target_NT[:, :-1].clamp(min=0), (1, 0), value=self._architecture.eos_id)
        output = self.bart.model.decoder(
            input_ids,
            encoder_hidden_states=encoded_NTD,
            encoder_attention_mask=source_NT >= 0,
            use_cache=False,
        )
        return output.last_hidden_state

    def compute_log_odds(
        self, hidden_ND: torch.Tensor, embeddings_VD: torch.Tensor | None, labels_N: torch.Tensor
    ) -> torch.Tensor:
        """The softmax is over `embeddings_VD`, or over the whole vocabulary if that is None."""
        if embeddings_VD is None:
            logits_NV = self.bart.lm_head(hidden_ND).float()
        else:
            logits_NV = (hidden_ND @ embeddings_VD.T).float()
        others_N = logits_NV.scatter(1, labels_N[:, None], -torch.inf).logsumexp(1)
        return logits_NV.gather(1, labels_N[:, None])[:, 0] - others_N

    def sum_copy_log_odds(self, variant: Variant, windows: PaddedGroups) -> torch.Tensor:
        """Returns the sum over each window's tokens, without its special tokens."""

        def sum_group(tokens_NT: torch.Tensor) -> torch.Tensor:
            encoded_NTD = self.bind_engine(self.encode, variant)(tokens_NT)
            log_odds_NT = self._compute_target_log_odds(variant, tokens_NT, encoded_NTD, tokens_NT)
            return (log_odds_NT[:, 1:-1] * (tokens_NT[:, 2:] >= 0)).sum(1)

        return windows.map(sum_group)

    def forward(
        self,
        variant: Variant,
        segments: PaddedGroups,
        shortlist_V: torch.Tensor | None,
        normalisers: Sequence[float],
    ) -> torch.Tensor:
        """Returns MhBART's default loss. The columns are the machine, human and target tokens."""
        config = self._config
        target_normaliser, human_normaliser, pair_normaliser = normalisers

        def compute_losses(*columns: torch.Tensor) -> torch.Tensor:
            width = max(x.shape[1] for x in columns)
            machine, human, target = (pad(x, (0, width - x.shape[1]), value=-1) for x in columns)
            encoded = self.encode(torch.cat([machine, human]))
            encoded = torch.cat([encoded, encoded[: len(machine)]])
            sources = torch.cat([machine, human, machine])
            targets = torch.cat([target, human, machine])
            log_odds = self._compute_target_log_odds(
                variant, targets, encoded, sources, shortlist_V
            )
            is_token = targets >= 0
            target_loss, human_loss, _ = (softplus(-log_odds) * is_token).sum(1).chunk(3)
            margins = log_odds[:, 1:].sum(1) / is_token[:, 1:].sum(1) - config.copy_margin
            _, human_margins, machine_margins = margins.chunk(3)
            margin_loss = (softplus(-human_margins) + softplus(machine_margins)) / 2
            return (
                (1 - config.human_share) * target_normaliser * target_loss
                + config.human_share * human_normaliser * human_loss
                + config.separation * pair_normaliser * margin_loss
            )

        return segments.map(compute_losses).sum()

    def _compute_target_log_odds(
        self,
        variant: Variant,
        target_NT: torch.Tensor,
        encoded_NTD: torch.Tensor,
        source_NT: torch.Tensor,
        shortlist_V: torch.Tensor | None = None,
    ) -> torch.Tensor:
        """Returns [N, T], with 0 for padding, which the output layer skips."""
        is_token_NT = target_NT >= 0
        hidden_NTD = self.bind_engine(self.decode, variant)(target_NT, encoded_NTD, source_NT)
        hidden, labels, embeddings_VD = hidden_NTD[is_token_NT], target_NT[is_token_NT], None
        if shortlist_V is not None:
            embeddings_VD = self.bart.lm_head.weight[shortlist_V]
            labels = torch.searchsorted(shortlist_V, labels)
        compute_log_odds = self.bind_engine(self.compute_log_odds, variant)
        chunks = zip(hidden.split(_MAX_LOGIT_ROWS), labels.split(_MAX_LOGIT_ROWS), strict=True)
        log_odds = torch.cat([compute_log_odds(x, embeddings_VD, ids) for x, ids in chunks])
        return log_odds.new_zeros(target_NT.shape).masked_scatter(is_token_NT, log_odds)
