"""`python -m mgc_jax.train` is `mgc train`."""

import sys

from mgc_jax.cli.main import run_console

if __name__ == "__main__":
    sys.exit(run_console(["train", *sys.argv[1:]]))
