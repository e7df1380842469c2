"""Type aliases for arrays and parameters. Importing this module does not import JAX."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import jax

type Array = np.ndarray | jax.Array  # NumPy on the host, JAX inside a jitted function
type Params = dict[str, Array]  # keyed by the dotted path through the modules
