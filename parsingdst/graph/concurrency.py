"""Runs an async generator for many items concurrently, with results in input order."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterable, Iterator

_WINDOW_FACTOR = 4  # times the concurrency: a long item at the head does not block the rest, and memory stays constant


def map_ordered[Item, Result](
    function: Callable[[Item], AsyncIterator[Result]], items: Iterable[Item], concurrency: int
) -> AsyncGenerator[Result]:
    """Yield what `function` yields for each of `items`, advancing at most `concurrency` of its iterators at a time.

    If `function` raises, the other items are cancelled at once. If `items` raises, the items already read finish first.
    """
    return _OrderedMap(function, iter(items), concurrency).iter_results()


class _OrderedMap[Item, Result]:
    def __init__(
        self, function: Callable[[Item], AsyncIterator[Result]], items: Iterator[Item], concurrency: int
    ) -> None:
        self._function, self._items, self._window_size = function, items, concurrency * _WINDOW_FACTOR
        # Start up to `2 * concurrency - 1` items and run `concurrency` at a time, interleaved, to keep utilization
        # high at the end of the input.
        self._started_limit, self._running_limit = (
            asyncio.Semaphore(2 * concurrency - 1),
            asyncio.Semaphore(concurrency),
        )
        self._window: deque[tuple[asyncio.Task[None], deque[Result]]] = deque()
        self._progress_event = asyncio.Event()
        self._function_error: Exception | None = None
        self._input_error: Exception | None = None

    async def iter_results(self) -> AsyncGenerator[Result]:
        try:
            while self._fill_window():
                task, results = self._window[0]
                if results:
                    yield results.popleft()
                elif self._function_error:
                    raise self._function_error
                elif task.done():
                    self._window.popleft()
                else:
                    self._progress_event.clear()
                    await self._progress_event.wait()
        finally:
            for task, _ in self._window:
                task.cancel()
            await asyncio.gather(*(task for task, _ in self._window), return_exceptions=True)
        if self._input_error:
            raise self._input_error

    def _fill_window(self) -> bool:
        """Start items until the window is full. Return False if the window is empty."""
        try:
            while len(self._window) < self._window_size and not self._input_error:
                results: deque[Result] = deque()
                item = next(self._items)
                self._window.append((asyncio.create_task(self._run_item(item, results)), results))
        except StopIteration:
            pass
        except Exception as error:
            self._input_error = error
        return bool(self._window)

    async def _run_item(self, item: Item, results: deque[Result]) -> None:
        try:
            async with self._started_limit:
                iterator = self._function(item)
                while not self._function_error:
                    async with self._running_limit:
                        results.append(await anext(iterator))
                    self._progress_event.set()
        except StopAsyncIteration:
            pass
        except Exception as error:
            self._function_error = self._function_error or error
        finally:
            self._progress_event.set()
