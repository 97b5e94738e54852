"""Threads for work that releases the GIL. The calling thread only waits, so Ctrl-C reaches it at once."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor


def in_threads[Given, Made](work: Callable[[Given], Made], inputs: Iterable[Given], threads: int) -> Iterator[Made]:
    """Like `map`, in order, and never more than a few inputs ahead of the consumer."""
    pool = ThreadPoolExecutor(threads, thread_name_prefix="kavosh")
    running: deque[Future[Made]] = deque()
    try:
        for given in inputs:
            running.append(pool.submit(work, given))
            if len(running) > 2 * threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def interruptibly[Made](work: Callable[[], Made]) -> Made:
    """Make one long native call without going deaf to Ctrl-C."""
    (made,) = in_threads(lambda call: call(), [work], 1)
    return made
