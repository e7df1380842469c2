"""`mgc paraphrase`: makes a paired corpus from human texts, and stores each reply on arrival."""

import collections
import queue
import random
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from mgc_jax.errors import UserError
from mgc_jax.jobs.pair_store import PairStore, open_pair_store
from mgc_jax.paraphrasing.replies import (
    BAD_REQUEST,
    Paraphraser,
    Reply,
    TransientError,
    screen_reply,
)
from mgc_jax.text.records import Document, compute_fingerprint

_MAX_CONSECUTIVE_FAILURES = 10  # then the server is assumed to be down
_MAX_UNCONFIRMED_REJECTIONS = 100  # then the options are assumed to be invalid

type _Outcome = tuple[Document, Reply | Exception]


class ParaphrasingSummary(NamedTuple):
    pair_count: int  # in the output, with those of earlier runs
    rejection_counts: collections.Counter[str]  # by reason, with those of earlier runs
    failure_count: int  # in this run


def paraphrase_documents(
    documents: Iterable[Document],
    paraphraser: Paraphraser,
    output: Path,
    concurrency: int,
    on_reply: Callable[[], object],
    on_error: Callable[[str], object],
) -> ParaphrasingSummary:
    """Requests a rewrite of every text that `output` still lacks.

    Args:
        documents: The human texts.
        paraphraser: Is called from up to `concurrency` threads.
        output: The JSON Lines file of pairs, which is created or extended.
        concurrency: The maximum number of requests in flight.
        on_reply: Is called after each stored reply.
        on_error: Is called with each message about a single text.

    Raises:
        UserError: No further text can succeed. The replies in flight are stored first.
    """
    with open_pair_store(output, paraphraser) as store:
        job = _ParaphrasingJob(store, on_reply, on_error)
        for document, outcome in _iter_outcomes(
            paraphraser, job.iter_requests(documents), concurrency
        ):
            job.handle_outcome(document, outcome)
        return job.finish()


class _ParaphrasingJob:
    def __init__(
        self, store: PairStore, on_reply: Callable[[], object], on_error: Callable[[str], object]
    ) -> None:
        self._store, self._on_reply, self._on_error = store, on_reply, on_error
        self._failure_count = self._consecutive_failures = 0
        self._fatal_error: Exception | None = None
        # Until the server accepts some text, HTTP 400 can be due to an option instead of the text.
        self._is_server_confirmed = store.pair_count > 0
        self._unconfirmed: list[tuple[Document, Reply]] = []

    def iter_requests(self, documents: Iterable[Document]) -> Iterator[Document]:
        """Yields the texts to request, until a fatal error."""
        try:
            for document in self._iter_pending(documents):
                if self._fatal_error:
                    return
                yield document
        except UserError as error:  # a later input is invalid
            self._fatal_error = self._fatal_error or error

    def handle_outcome(self, document: Document, outcome: Reply | Exception) -> None:
        if isinstance(outcome, Reply):
            self._consecutive_failures = 0
            self._handle_reply(document, screen_reply(document.text, outcome))
        elif isinstance(outcome, TransientError):
            self._store.add_failure(document.text)
            self._report_failure(f"{document.source_location}: {outcome}")
            self._consecutive_failures += 1
            if self._consecutive_failures == _MAX_CONSECUTIVE_FAILURES:
                self._stop_after_failures(self._consecutive_failures, str(outcome))
        else:
            self._fatal_error = self._fatal_error or outcome

    def finish(self) -> ParaphrasingSummary:
        for document, _ in self._unconfirmed:
            self._store.add_failure(document.text)
        if self._fatal_error:
            raise self._fatal_error
        failure_count = self._failure_count + len(self._unconfirmed)
        store = self._store
        return ParaphrasingSummary(store.pair_count, store.count_rejections(), failure_count)

    def _iter_pending(self, documents: Iterable[Document]) -> Iterator[Document]:
        """Texts that failed before come last, so that they cannot stop every run early."""
        seen, retries = set(), []
        for document in documents:
            if document.error or not document.text.strip():
                self._report_failure(document.error or f"{document.source_location} is empty.")
                continue
            key = compute_fingerprint(document.text)
            if key in seen or not self._store.needs_request(document.text):
                continue
            seen.add(key)
            if self._store.has_failed(document.text):
                retries.append(document)
            else:
                yield document
        random.shuffle(retries)  # nor can they always precede the same other retries
        yield from retries

    def _handle_reply(self, document: Document, reply: Reply) -> None:
        if reply.detail:
            self._on_error(f"{document.source_location}: {reply.detail}")
        self._unconfirmed.append((document, reply))
        self._is_server_confirmed |= reply.rejection != BAD_REQUEST
        if self._is_server_confirmed:
            while self._unconfirmed:
                self._store.add_reply(*self._unconfirmed.pop())
                self._on_reply()
        elif len(self._unconfirmed) == _MAX_UNCONFIRMED_REJECTIONS:
            self._stop_after_failures(len(self._unconfirmed), reply.detail)

    def _report_failure(self, message: str) -> None:
        self._failure_count += 1
        self._on_error(message)

    def _stop_after_failures(self, count: int, cause: str) -> None:
        error = UserError(f"{count} texts failed in a row. {cause}")
        self._fatal_error = self._fatal_error or error


def _iter_outcomes(
    paraphraser: Paraphraser, documents: Iterator[Document], concurrency: int
) -> Iterator[_Outcome]:
    """Yields the outcomes in order of completion.

    The threads are daemons, so that one Ctrl-C ends the process while a server stalls. The
    interpreter would join those of a `ThreadPoolExecutor` at exit.
    """
    if concurrency == 1:  # PyTorch must not be running in a daemon thread at exit
        yield from (_request_rewrite(paraphraser, document) for document in documents)
        return
    outcomes = queue.SimpleQueue[_Outcome]()

    def enqueue_outcome(document: Document) -> None:
        outcomes.put(_request_rewrite(paraphraser, document))

    active_count = 0
    for document in documents:
        threading.Thread(target=enqueue_outcome, args=(document,), daemon=True).start()
        active_count += 1
        if active_count == concurrency:
            yield outcomes.get()
            active_count -= 1
    for _ in range(active_count):
        yield outcomes.get()


def _request_rewrite(paraphraser: Paraphraser, document: Document) -> _Outcome:
    try:
        return document, paraphraser.paraphrase_text(document.text)
    except Exception as error:  # it is raised in the main thread, after the other replies
        return document, error
