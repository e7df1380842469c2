"""Reports training progress to a progress bar and to TensorBoard."""

import collections
import math
import sys
import time
from collections.abc import Mapping
from pathlib import Path

import jax

from mgc_jax.errors import UserError
from mgc_jax.progress import create_progress_bar

_THROUGHPUT_WINDOW = 32  # steps; losses arrive in bursts, so one step's duration says little


class Monitor:
    def __init__(self, event_directory: Path, step_count: int, initial_step: int) -> None:
        from tensorboardX import SummaryWriter

        self._bar = create_progress_bar("Training", "step", step_count, initial_step)
        purge_step = initial_step + 1 if initial_step else None
        self._writer = SummaryWriter(str(event_directory), purge_step=purge_step)
        # (time, cumulative token count)
        self._history = collections.deque([(time.monotonic(), 0)], _THROUGHPUT_WINDOW)
        self._pending: list[tuple[int, jax.Array, int]] = []

    def record_step(self, step: int, loss: jax.Array, token_count: int) -> None:
        """Reads the loss one step late, so that the devices stay busy."""
        self.flush()
        self._pending.append((step, loss, token_count))

    def flush(self) -> None:
        while self._pending:
            step, loss, token_count = self._pending.pop()
            self._log_step(step, float(loss), token_count)

    def log_validation(self, step: int, metrics: Mapping[str, float]) -> None:
        for name, value in metrics.items():
            self._writer.add_scalar(f"validation/{name}", value, step)
        summary = ", ".join(f"{name} {value:.4f}" for name, value in metrics.items())
        self._bar.write(f"Step {step}: validation {summary}", file=sys.stderr)

    def close(self) -> None:
        self._bar.close()
        self._writer.close()

    def _log_step(self, step: int, loss: float, token_count: int) -> None:
        if not math.isfinite(loss):
            raise UserError(
                f"The loss is {loss} at step {step}. Lower --config.train.learning_rate, or set "
                "--config.train.precision=float32, and train again."
            )
        now, total = time.monotonic(), self._history[-1][1] + token_count
        start_time, start_total = self._history[0]
        throughput = (total - start_total) / max(now - start_time, 1e-6)
        self._history.append((now, total))
        self._writer.add_scalar("train/loss", loss, step)
        self._writer.add_scalar("train/tokens_per_second", throughput, step)
        self._bar.set_postfix_str(f"loss {loss:.3f}, {throughput:,.0f} tokens/s", refresh=False)
        self._bar.update()
