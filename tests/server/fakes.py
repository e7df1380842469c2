"""A detector whose scores follow from word lengths, and a real server around any detector."""

import contextlib
import random
import threading
import time

import numpy as np

from mgc_jax import Detector
from mgc_jax.artifacts.measured_rates import MeasuredRate, MeasuredRates, write_measured_rates
from mgc_jax.artifacts.model_directory import write_metrics
from mgc_jax.evaluation.calibration import Calibration, PopulationRate, Stratum
from mgc_jax.evaluation.scores import DEFAULT_THRESHOLDS
from mgc_jax.evaluation.segmentation import SentenceLogits
from mgc_jax.pipeline import Pipeline
from mgc_jax.runtime.runtime import Runtime
from mgc_jax.server.check_routes import EXAMPLE_DIRECTORY
from mgc_jax.server.listener import get_local_url, open_listener
from mgc_jax.server.runner import create_server
from mgc_jax.text.prose import SELECTION_VERSION
from mgc_jax.text.sentences import find_sentence_spans, split_sentences

TIMEOUT_SECONDS = 60
PROMPT = (EXAMPLE_DIRECTORY / "prompt.txt").read_text().strip()
MACHINE_TEXT = (EXAMPLE_DIRECTORY / "Community gardens.md").read_text().replace(PROMPT, "").strip()
MIXED_TEXT = (EXAMPLE_DIRECTORY / "The night bus.md").read_text().strip()
HUMAN_TEXT = (EXAMPLE_DIRECTORY / "The launderette.md").read_text().strip()
MARKUP = "<img src=x onerror=alert(1)>{{ 7 * 7 }}"


class WordLengthMethod:
    """Long words mean machine. Each call waits for `permits`, if it is a semaphore."""

    has_sentence_logits = True

    def __init__(self):
        self.permits = None
        self.batches = []

    def predict_logits(self, texts):
        return np.array([item.document_logit for item in self.predict_sentence_logits(texts)])

    def predict_sentence_logits(self, texts):
        self.batches.append(texts)
        assert not self.permits or self.permits.acquire(timeout=TIMEOUT_SECONDS)
        return [self._score_text(text) for text in texts]

    def pause(self):
        self.permits = threading.Semaphore(0)

    def resume(self):
        permits, self.permits = self.permits, None
        if permits:
            permits.release(100)

    def _score_text(self, text):
        sentences = split_sentences(text)
        word_counts = np.array([len(sentence.split()) for sentence in sentences])
        logits = 3 * (np.array([len(sentence) for sentence in sentences]) / word_counts - 5.7)
        ends = np.array([end for _, end in find_sentence_spans(text, sentences)])
        return SentenceLogits(float(np.sort(logits)[-3:].mean()), logits, word_counts, ends)


def create_detector(directory):
    """Its calibration has 399 scores, evenly spaced up to 0.8."""
    stratum = Stratum("", tuple(np.linspace(0, 0.8, 399).tolist()), 50, 900, 50, None)
    held_out_rates = {"news": PopulationRate(200, 1), "forum": PopulationRate(199, 6)}
    calibration = Calibration("news and forum posts", (stratum,), SELECTION_VERSION, held_out_rates)
    rates = (
        MeasuredRate("machine", "essays that a chat model wrote", 410, 500),
        MeasuredRate("machine", "paraphrased answers", 86, 200),
        MeasuredRate("human", "school essays", 2, 500),
    )
    write_metrics(directory, {})
    descriptions = {"forum": "forum posts by learners of English"}
    write_measured_rates(directory, MeasuredRates(0.01, calibration.digest, rates, descriptions))
    pipeline = Pipeline(WordLengthMethod(), calibration, Runtime())
    return Detector(pipeline, DEFAULT_THRESHOLDS, "word lengths", directory)


def make_variant(text, seed):
    """Returns a text of the same style that shares no passage with another seed's."""
    words, rng = text.lower().replace(".", "").split(), random.Random(seed)
    return " ".join(" ".join(rng.sample(words, 14)).capitalize() + "." for _ in range(8))


def to_parts(contents_by_name, field="files"):
    return [(field, (name, content)) for name, content in contents_by_name.items()]


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def wait_for_job(client, response):
    """Returns the URL of the job that `response` created, once it has finished."""
    assert response.status_code == 201, response.text
    url = response.json()["url"]
    wait_until(lambda: not client.get(f"{url}/progress").json()["is_running"])
    return url


@contextlib.contextmanager
def run_server(detector, config):
    """Serves on a free loopback port, from a thread. Yields the URL, without a final slash."""
    server = create_server(detector, config)
    with open_listener("127.0.0.1", 0) as listener:
        url = get_local_url(listener).rstrip("/")
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            wait_until(lambda: server.started)
            yield url
        finally:
            server.should_exit = True
            thread.join()
