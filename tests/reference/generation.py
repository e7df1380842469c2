"""A tiny BART whose outputs vary, and what transformers generates with it."""

import numpy as np

from mgc_jax.nn.bart import BartConfig
from mgc_jax.nn.hub import Pretrained
from tests.fakes import REFERENCE_DIRECTORY, VOCAB_SIZE

GENERATIONS_PATH = REFERENCE_DIRECTORY / "bart" / "generations.json"
BASE = Pretrained.resolve(str(REFERENCE_DIRECTORY / "bart"))
CONFIG = BartConfig.from_hub(BASE.read_config("bart"))
SOURCES = np.random.default_rng(0).integers(5, VOCAB_SIZE, (8, 3, 12))  # cases, rows, tokens
SOURCE_LENGTHS = np.array([12, 3, 7])
MAX_LENGTHS = (40, 9, 60)
BEAM_COUNTS = (1, 4)

# As recorded, the model repeats one token for ever. These edits vary its tokens and its lengths.
PARAMS = BASE.load_params(CONFIG.get_hub_names())
PARAMS["decoder.position_embeddings"] *= 5
_EOS_SCALE = 2 * PARAMS["token_embeddings"][5:].std()
PARAMS["token_embeddings"][CONFIG.eos_id] = _EOS_SCALE * np.resize([1, -1, -1], 16)
# Here EOS nearly ties with a frequent token, so beams end at many lengths and compete.
ENDING_PARAMS = PARAMS | {"token_embeddings": PARAMS["token_embeddings"].copy()}
ENDING_PARAMS["token_embeddings"][CONFIG.eos_id] = 0.98 * PARAMS["token_embeddings"][340]


def generate_with_transformers(num_beams):
    """Returns the token ids of each row of each case, with `ENDING_PARAMS`."""
    import torch
    import transformers

    peer = transformers.BartForConditionalGeneration.from_pretrained(BASE.name)
    peer.model.shared.weight.data[:] = torch.tensor(ENDING_PARAMS["token_embeddings"])
    positions = torch.tensor(ENDING_PARAMS["decoder.position_embeddings"])
    peer.model.decoder.embed_positions.weight.data[:] = positions
    options = dict(num_beams=num_beams, forced_bos_token_id=0, forced_eos_token_id=None)

    def generate_row(source, length, max_length):
        input_ids = torch.tensor(source[None, :length])
        return peer.generate(input_ids, max_length=max_length, **options)[0].tolist()

    return [list(map(generate_row, sources, SOURCE_LENGTHS, MAX_LENGTHS)) for sources in SOURCES]
