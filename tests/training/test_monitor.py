import types

from mgc_jax.training import monitor


def test_throughput_is_averaged_over_losses_that_arrive_together(tmp_path, monkeypatch, capsys):
    clock = iter([0, 2, 4, 8, 8])
    monkeypatch.setattr(monitor, "time", types.SimpleNamespace(monotonic=lambda: next(clock)))
    training_monitor = monitor.Monitor(tmp_path, 4, 0)
    for step in range(1, 5):
        training_monitor.record_step(step, 1.0, 1000)
    training_monitor.flush()
    training_monitor.close()
    assert "loss 1.000, 500 tokens/s" in capsys.readouterr().err
