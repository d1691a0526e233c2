"""The backoff that all calls of one client share after HTTP 429."""

import math
import threading
from collections.abc import Callable
from time import monotonic

_MIN_BACKOFF = 0.25  # seconds, like all durations here
_MAX_BACKOFF = 8.0
_MIN_INTERVAL = 0.002
_POLL_INTERVAL = 0.1


class SharedBackoff:
    """Spaces out requests while a server is rate-limiting them. It never sleeps, so threads and tasks can share it.

    A 429 pauses every caller. Requests then start one at a time, at an interval that doubles with each further 429
    and halves with each success, until it is negligible.

    Args:
        max_wait: A caller gives up when it has waited this long, and no request has succeeded meanwhile.
        clock: Returns the time.
    """

    def __init__(self, max_wait: float, clock: Callable[[], float] = monotonic) -> None:
        self.max_wait, self.clock = max_wait, clock
        self._lock = threading.Lock()
        self._interval = 0.0
        self._next_start = self._last_rate_limit = self._last_success = -math.inf

    def reserve_start(self) -> float:
        """Return 0 if the caller may send its request now, and otherwise the seconds to sleep before it asks again."""
        with self._lock:
            now = self.clock()
            if now < self._next_start:
                return min(self._next_start - now, _POLL_INTERVAL)
            self._next_start = now + self._interval
            return 0

    def is_expired(self, waiting_since: float) -> bool:
        """Return whether the next start is more than `max_wait` after `waiting_since` and after the last success."""
        return self._next_start - max(waiting_since, self._last_success) > self.max_wait

    def record_rate_limit(self, started_at: float, retry_after: float | None) -> None:
        """Record a 429 for a request that started at `started_at`, with the server's `Retry-After` if it gave one."""
        with self._lock:
            if started_at >= self._last_rate_limit:  # the requests that were already in flight count as one
                self._interval = min(max(2 * self._interval, _MIN_BACKOFF), _MAX_BACKOFF)
                self._last_rate_limit = self.clock()
            self._next_start = max(self._next_start, self.clock() + max(self._interval, retry_after or 0))

    def record_success(self, started_at: float) -> None:
        """Record a response to a request that started at `started_at`."""
        with self._lock:
            self._last_success = self.clock()
            if self._interval and started_at >= self._last_rate_limit:
                interval = min(self._interval, _MIN_BACKOFF) / 2
                self._interval = interval if interval > _MIN_INTERVAL else 0
                self._next_start = min(self._next_start, self.clock() + self._interval)
