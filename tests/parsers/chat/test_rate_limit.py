from types import SimpleNamespace

import pytest

from parsingdst.parsers.chat.rate_limit import SharedBackoff


@pytest.fixture
def clock():
    return SimpleNamespace(now=0.0)


@pytest.fixture
def backoff(clock):
    return SharedBackoff(max_wait=60, clock=lambda: clock.now)


def test_shared_backoff_sends_single_probes_during_burst_and_then_recovers(backoff, clock):
    waiting_count, rejected_count = 64, 0
    while waiting_count:
        admitted_count = sum(not backoff.reserve_start() for _ in range(waiting_count))
        started_at, clock.now = clock.now, clock.now + 0.01
        for _ in range(admitted_count):
            if started_at < 10:
                backoff.record_rate_limit(started_at, None)
                rejected_count += 1
            else:
                backoff.record_success(started_at)
                waiting_count -= 1
        assert not backoff.is_expired(waiting_since=0)
    assert rejected_count == 64 + 5
    assert clock.now < 17


def test_shared_backoff_obeys_retry_after_despite_older_success(backoff, clock):
    clock.now = 1
    backoff.record_rate_limit(started_at=1, retry_after=30)
    backoff.record_success(started_at=0)
    clock.now = 30.9
    assert backoff.reserve_start() > 0
    clock.now = 31
    assert backoff.reserve_start() == 0


def test_shared_backoff_expires_only_without_any_success(backoff, clock):
    clock.now = 70
    backoff.record_rate_limit(started_at=70, retry_after=None)
    assert backoff.is_expired(waiting_since=0)
    backoff.record_success(started_at=69)
    assert not backoff.is_expired(waiting_since=0)
