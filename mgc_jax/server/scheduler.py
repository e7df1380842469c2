"""Merges concurrent requests into shared batches, so that none waits for a larger one.

Small requests, large requests and very long documents each have a queue and a thread. Within a
queue, requests are served round robin.
"""

import collections
import dataclasses
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple

from mgc_jax.server.failures import print_failure

# Returns one output per input. Requests share a batch if their processors compare equal.
type Processor[Input, Output] = Callable[[list[Input]], Sequence[Output]]

# As fractions of the batch size. The last device batch of each batch is partly empty, so a
# smaller batch is less efficient, and a larger one delays results.
_SMALL_REQUEST_FRACTION = 1 / 2
_INITIAL_QUANTUM_FRACTION = 1 / 4
_SHUTDOWN_TIMEOUT_SECONDS = 10


class QueueFullError(Exception):
    """A queue already holds its maximum number of requests."""


class _Item(NamedTuple):
    value: Any
    size: int
    future: Future[Any]


@dataclasses.dataclass(eq=False)
class _Request:
    processor: Processor[Any, Any]
    items: collections.deque[_Item]
    served_size: int = 0


class Scheduler:
    def __init__(self, batch_size: int, max_queued_requests: int) -> None:
        """`batch_size` is in the unit of the sizes that `submit` gets."""
        self._batch_size = batch_size
        self._small, self._large, self._long = (
            _Queue(name, batch_size, max_queued_requests) for name in ("small", "large", "long")
        )

    def submit[Input, Output](
        self, processor: Processor[Input, Output], values: Sequence[Input], sizes: Sequence[int]
    ) -> list[Future[Output]]:
        """Returns a future for each value. Cancel them all to withdraw the request.

        Raises:
            QueueFullError: Nothing was queued.
        """
        items = [_Item(value, size, Future()) for value, size in zip(values, sizes, strict=True)]
        futures = [item.future for item in items]
        is_small = sum(sizes) <= self._batch_size * _SMALL_REQUEST_FRACTION
        queue = self._small if is_small else self._large
        try:
            queue.add(processor, [item for item in items if item.size <= self._batch_size])
            self._long.add(processor, [item for item in items if item.size > self._batch_size])
        except QueueFullError:
            cancel_all(futures)
            raise
        return futures

    def close(self) -> None:
        for queue in (self._small, self._large, self._long):
            queue.close()


def cancel_all(futures: Sequence[Future[Any]]) -> None:
    for future in reversed(futures):  # so that a queue's thread starts none of them meanwhile
        future.cancel()


class _Queue:
    def __init__(self, name: str, batch_size: int, max_request_count: int) -> None:
        self._batch_size, self._max_request_count = batch_size, max_request_count
        self._requests = collections.deque[_Request]()
        self._condition = threading.Condition()
        self._is_closed = False
        self._thread = threading.Thread(target=self._run, name=f"mgc-{name}", daemon=True)
        self._thread.start()

    def add(self, processor: Processor[Any, Any], items: Sequence[_Item]) -> None:
        if not items:
            return
        with self._condition:
            self._drop_cancelled_requests()
            if len(self._requests) >= self._max_request_count:
                raise QueueFullError
            self._requests.append(_Request(processor, collections.deque(items)))
            self._condition.notify()

    def close(self) -> None:
        with self._condition:
            self._is_closed = True
            self._condition.notify()
        self._thread.join(_SHUTDOWN_TIMEOUT_SECONDS)

    def _run(self) -> None:
        while self._process_next_batch():
            pass

    def _process_next_batch(self) -> bool:
        """Returns False once closed. It is a method so that an idle thread references no text."""
        with self._condition:
            self._condition.wait_for(lambda: self._requests or self._is_closed)
            if self._is_closed:
                return False
            processor = self._requests[0].processor
            items = self._take_batch(processor)
        if not items:
            return True
        try:
            results = list(zip(items, processor([item.value for item in items]), strict=True))
        except Exception as error:  # the thread must outlive any processor
            print_failure(error)
            for item in items:
                item.future.set_exception(error)
        else:
            for item, output in results:
                item.future.set_result(output)
        return True

    def _take_batch(self, processor: Processor[Any, Any]) -> list[_Item]:
        """Takes a quantum from each request for `processor`, and moves it to the back."""
        batch, capacity = [], self._batch_size
        min_quantum = self._batch_size * _INITIAL_QUANTUM_FRACTION
        for request in [x for x in self._requests if x.processor == processor]:
            # The quantum grows, so that a request's first results come early.
            quantum = min(max(min_quantum, request.served_size), capacity)
            while request.items and quantum > 0:
                item = request.items.popleft()
                if item.future.set_running_or_notify_cancel():
                    batch.append(item)
                    request.served_size += item.size
                    quantum -= item.size
                    capacity -= item.size
            self._requests.remove(request)
            if request.items:
                self._requests.append(request)
            if capacity <= 0:
                break
        return batch

    def _drop_cancelled_requests(self) -> None:
        active = (x for x in self._requests if not x.items[-1].future.cancelled())
        self._requests = collections.deque(active)
