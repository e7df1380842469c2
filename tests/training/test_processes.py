"""Behaviour across devices, hosts and signals, most of which needs separate processes."""

import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from tensorboardX.proto.event_pb2 import Event

from tests.fakes import build_train_arguments, read_jsonl, run_training

SMALL = {"model.codes": "none", "model.encoder_layers": 1, "train.epochs": 2}
LONGER = {"train.epochs": 12, "train.patience": 12}
LAUNCHER = Path(__file__).parents[2] / "launch" / "local.sh"
TRAIN_COMMAND = (sys.executable, "-m", "mgc_jax.train")


def start_training(workdir, *overrides, command=TRAIN_COMMAND, **environment):
    arguments = build_train_arguments("smoke", workdir, SMALL, *overrides)[1:]
    return subprocess.Popen(
        [*command, *arguments], env=os.environ | environment, stderr=subprocess.DEVNULL
    )


def find_free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return str(listener.getsockname()[1])


def launch_hosts(count, workdir, *overrides, **environment):
    environment |= {"PORT": find_free_port(), "PYTHON": sys.executable}
    return start_training(workdir, *overrides, command=[LAUNCHER, str(count)], **environment)


def read_losses(workdir):
    """Reads the TensorBoard events. A record is 12 bytes of header, an event and a checksum."""
    data, losses = b"".join(x.read_bytes() for x in sorted(workdir.glob("tensorboard/*"))), {}
    while data:
        end = 12 + int.from_bytes(data[:8], "little")
        event = Event.FromString(data[12:end])
        for value in event.summary.value:
            if value.tag == "train/loss":
                losses[event.step] = value.simple_value
        data = data[end + 4 :]
    return losses


def read_scores(workdir):
    return [row["score"] for row in read_jsonl(workdir / "predictions.jsonl")]


def assert_same_losses(actual, expected, rtol=1e-4):
    np.testing.assert_allclose([*actual.values()], [expected[step] for step in actual], rtol)
    assert max(actual) == max(expected)


def wait_for_file(process, workdir, pattern):
    while not any(workdir.glob(pattern)):
        assert process.poll() is None
        time.sleep(0.005)


@pytest.fixture(scope="module")
def single_device_losses(tmp_path_factory):
    losses = read_losses(run_training("smoke", tmp_path_factory.mktemp("single"), SMALL))
    assert len(set(losses.values())) > 3
    return losses


@pytest.fixture(scope="module")
def single_host_run(tmp_path_factory):
    return run_training("smoke", tmp_path_factory.mktemp("longer"), SMALL, LONGER)


def test_four_devices_give_the_losses_of_one(tmp_path, single_device_losses):
    assert start_training(tmp_path, JAX_NUM_CPU_DEVICES="4", JAX_PLATFORMS="cpu").wait() == 0
    assert_same_losses(read_losses(tmp_path), single_device_losses)


def test_gradient_accumulation_gives_the_losses_of_one_pass(tmp_path, single_device_losses):
    run_training("smoke", tmp_path, SMALL, {"train.accumulate": 3})
    assert_same_losses(read_losses(tmp_path), single_device_losses)


@pytest.mark.slow
def test_bfloat16_losses_stay_near_float32(tmp_path, single_device_losses):
    losses = read_losses(run_training("smoke", tmp_path, SMALL, {"train.precision": "bfloat16"}))
    assert losses != single_device_losses
    assert_same_losses(losses, single_device_losses, rtol=0.05)


@pytest.mark.slow
def test_killed_run_resumes_to_the_predictions_of_an_uninterrupted_run(mgc, tmp_path):
    settings = LONGER | {"model.dropout": 0.1}
    uninterrupted = run_training("smoke", tmp_path / "uninterrupted", SMALL, settings)
    killed = tmp_path / "killed"
    arguments = build_train_arguments("smoke", killed, SMALL, settings)

    with start_training(killed, settings, {"train.checkpoint_seconds": 0}) as process:
        try:
            wait_for_file(process, killed, "scratch/checkpoints/[4-9]")
            process.send_signal(signal.SIGSTOP)
            concurrent_result = mgc(*arguments)
        finally:
            process.kill()
    concurrent_result.assert_refused("Another run")
    assert process.returncode == -signal.SIGKILL

    assert "Resuming after step" in mgc(*arguments).err
    expected = read_jsonl(uninterrupted / "predictions.jsonl")
    assert read_jsonl(killed / "predictions.jsonl") == expected


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="finds a host's process in /proc")
def test_two_hosts_match_one_and_resume_on_other_devices_after_a_kill(single_host_run, tmp_path):
    settings = LONGER | {"train.checkpoint_seconds": 0}
    with launch_hosts(2, tmp_path, settings, {"train.shard_weights": True}) as launcher:
        wait_for_file(launcher, tmp_path, "scratch/checkpoints/8")
        children = Path(f"/proc/{launcher.pid}/task/{launcher.pid}/children").read_text()
        os.kill(int(children.split()[1]), signal.SIGKILL)
    assert launcher.returncode != 0
    assert not (tmp_path / "metrics.json").exists()

    assert launch_hosts(2, tmp_path, settings, JAX_NUM_CPU_DEVICES="2").wait() == 0
    assert_same_losses(read_losses(tmp_path), read_losses(single_host_run), 1e-3)
    np.testing.assert_allclose(read_scores(tmp_path), read_scores(single_host_run), atol=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("signalled_host", [0, 1])
def test_sigterm_on_one_host_makes_all_hosts_save_and_exit(
    mgc, single_host_run, tmp_path, signalled_host
):
    settings = LONGER | {"train.checkpoint_seconds": 3600}
    command = [*TRAIN_COMMAND, f"--coordinator=127.0.0.1:{find_free_port()}", "--hosts=2"]
    hosts = [
        start_training(tmp_path, settings, command=[*command, f"--host={x}"], JAX_PLATFORMS="cpu")
        for x in range(2)
    ]
    try:
        wait_for_file(hosts[0], tmp_path, "tensorboard/*")  # the hosts have opened the checkpoints
        hosts[signalled_host].terminate()
        assert [host.wait(300) for host in hosts] == [128 + signal.SIGTERM] * 2
    finally:
        for host in hosts:
            host.kill()
    (checkpoint,) = tmp_path.glob("scratch/checkpoints/*")
    assert int(checkpoint.name) < max(read_losses(single_host_run))

    result = mgc(*build_train_arguments("smoke", tmp_path, SMALL, settings))
    assert f"Resuming after step {checkpoint.name} " in result.err
    np.testing.assert_allclose(read_scores(tmp_path), read_scores(single_host_run), atol=1e-3)
