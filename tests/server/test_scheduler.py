import threading

import pytest

from mgc_jax.server.scheduler import QueueFullError, Scheduler, cancel_all
from tests.server.fakes import TIMEOUT_SECONDS, wait_until


class BlockingProcessor:
    """Blocks on any batch with the value "block" until `released` is set."""

    def __init__(self):
        self.batches, self.released = [], threading.Event()

    def __call__(self, values):
        self.batches.append(values)
        if "block" in values:
            assert self.released.wait(TIMEOUT_SECONDS)
        return [value.upper() for value in values]


@pytest.fixture
def processor():
    return BlockingProcessor()


@pytest.fixture
def scheduler(processor):
    scheduler = Scheduler(batch_size=40, max_queued_requests=2)
    yield scheduler
    processor.released.set()
    scheduler.close()


def get_outputs(futures):
    return "".join(future.result(TIMEOUT_SECONDS) for future in futures)


def block_large_queue(scheduler, processor):
    scheduler.submit(processor, ["block"], [30])
    wait_until(lambda: processor.batches)


def test_a_small_request_waits_for_no_large_request_or_long_document(scheduler, processor):
    block_large_queue(scheduler, processor)
    (long_future,) = scheduler.submit(processor, ["block"], [1000])
    assert get_outputs(scheduler.submit(processor, ["a", "b"], [10, 10])) == "AB"
    assert not long_future.done()


def test_a_long_document_delays_no_other_document_of_its_request(scheduler, processor):
    futures = scheduler.submit(processor, ["block", "a", "b"], [1000, 30, 30])
    assert get_outputs(futures[1:]) == "AB"


def test_large_requests_are_served_round_robin_in_bounded_batches(scheduler, processor):
    block_large_queue(scheduler, processor)
    first = scheduler.submit(processor, "a" * 20, [10] * 20)
    second = scheduler.submit(processor, "b" * 3, [10] * 3)
    processor.released.set()
    assert get_outputs(first + second) == "A" * 20 + "B" * 3
    batches = ["".join(batch) for batch in processor.batches[1:]]
    assert batches == ["ab", "ab", "aab", *["aaaa"] * 4]


def test_requests_for_different_processors_share_no_batch(scheduler, processor):
    block_large_queue(scheduler, processor)
    first = scheduler.submit(processor, "abc", [10] * 3)
    second = scheduler.submit(lambda values: values, "def", [10] * 3)
    processor.released.set()
    assert get_outputs(first + second) == "ABCdef"


def test_cancelling_frees_a_slot_and_skips_the_work(scheduler, processor):
    block_large_queue(scheduler, processor)
    first, second = (scheduler.submit(processor, value, [30]) for value in "ab")
    with pytest.raises(QueueFullError):
        scheduler.submit(processor, "c", [30])
    cancel_all(first)
    third = scheduler.submit(processor, "d", [30])
    processor.released.set()
    assert get_outputs(second + third) == "BD"
    assert processor.batches[1:] == [["b", "d"]]


def test_an_exception_reaches_the_futures_and_the_queue_continues(scheduler, processor):
    with pytest.raises(AttributeError):
        get_outputs(scheduler.submit(processor, [None], [1]))
    assert get_outputs(scheduler.submit(processor, "a", [1])) == "A"
