"""Exclusive use of a directory by one run."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from parsingdst.errors import InputError


@contextmanager
def hold_directory_lock(directory: Path) -> Iterator[None]:
    """Lock `directory`, or raise `InputError`. The operating system releases the lock of a terminated process."""
    from filelock import FileLock, Timeout

    try:
        lock = FileLock(directory / ".lock").acquire(blocking=False)
    except Timeout:
        raise InputError(f"{directory}: another run is using this directory") from None
    with lock:
        yield
