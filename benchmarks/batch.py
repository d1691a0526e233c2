"""Measure `track` on many dialogues: its rate, its use of the concurrency limit, its memory, and its rate on Ray.

python -m benchmarks.batch [rate concurrency memory ray] [--data FILE] [--dialogues N] [--rows N]
"""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path

import psutil

from benchmarks.workloads import (
    generate_conversation,
    load_conversations,
    measure_seconds,
    serve_chat_model,
    write_chat_log,
)
from parsingdst import Tracker
from parsingdst.integrations.ray_cluster import connect_ray

CORE_COUNT = os.process_cpu_count() or 1
STARTUP_DIALOGUES = 16
ROWS_PER_DIALOGUE = 20

Figures = Iterator[tuple[str, str]]


def start_track(*arguments: object) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-m", "parsingdst", "track", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE)


def measure_line_times(*arguments: object) -> list[float]:
    """Return the seconds from the start of `track --json` to each line."""
    start_time = time.perf_counter()
    with start_track(*arguments, "--json") as process:
        line_times = [time.perf_counter() - start_time for _ in process.stdout]
    assert line_times, f"track exited with status {process.returncode}"
    return line_times


def measure_peak_megabytes(*arguments: object) -> float:
    """Return the peak of the summed resident memory of `track` and its workers, sampled every 200 ms."""
    peak_bytes = 0
    with start_track(*arguments) as process:
        parent = psutil.Process(process.pid)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak_bytes = max(peak_bytes, sum(member.memory_info().rss for member in (parent, *parent.children())))
            time.sleep(0.2)
    assert process.returncode == 0
    return peak_bytes / 2**20


def write_message_table(path: Path, row_count: int) -> Path:
    """Write a CSV export sorted by time, in which all dialogues are interleaved. Each has one user message."""
    dialogue_count = row_count // ROWS_PER_DIALOGUE
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["ticket_id", "timestamp", "sender", "message", "csat"])
        for index in range(row_count):
            position, ticket = divmod(index, dialogue_count)
            sender = "customer" if position == ROWS_PER_DIALOGUE - 1 else "agent"
            timestamp = datetime(2027, 3, 1) + timedelta(seconds=index)
            writer.writerow([ticket, timestamp, sender, f"Message {index} about a hotel in the north.", ticket % 5 + 1])
    return path


class Benchmark:
    def __init__(self, directory: Path, options: argparse.Namespace) -> None:
        self._directory, self._row_count = directory, options.rows
        self._conversations = load_conversations(options.data)[: options.dialogues]
        self._log = write_chat_log(directory / "log.jsonl", self._conversations)

    def measure_rate(self) -> Figures:
        tracker, conversations = Tracker(), self._conversations[STARTUP_DIALOGUES::3]
        tracker.track("Hello")

        def track_in_loop() -> None:
            for exchanges in conversations:
                turn = None
                for system, user in exchanges:
                    turn = tracker.track(user, system=system, previous=turn)

        loop_rate = sum(map(len, conversations)) / measure_seconds(track_in_loop)
        yield "one Tracker in a loop, embedded", f"{loop_rate:.1f} turns/s"
        rate, description = self._local_rate
        yield f"track on {CORE_COUNT} cores", f"{description}; {rate / loop_rate:.2f} times the loop"

    def measure_concurrency(self) -> Figures:
        dialogue_count, turn_count, concurrency, delay = 200, 7, 64, 0.2
        conversations = [generate_conversation(turn_count, seed) for seed in range(dialogue_count)]
        log = write_chat_log(self._directory / "chat.jsonl", conversations)
        ideal_seconds = dialogue_count * (2 * turn_count - 1) * delay / concurrency
        with serve_chat_model(lambda request: time.sleep(delay) or {"acts": []}) as url:
            line_times = measure_line_times(log, "--base-url", url, "--concurrency", concurrency)
        seconds = line_times[-1] - line_times[0] + delay
        yield (
            "200 dialogues, 200 ms a call, concurrency 64",
            f"{seconds:.1f} s after start-up, {ideal_seconds / seconds:.0%} of the ideal rate",
        )

    def measure_memory(self) -> Figures:
        parser_file = self._directory / "instant.py"
        parser_file.write_text("from benchmarks.workloads import InstantParser\n\nparser = InstantParser()\n")
        options = "--model", f"{parser_file}:parser", "--out", self._directory / "table.parquet"
        small_peak, large_peak = (
            measure_peak_megabytes(write_message_table(self._directory / "log.csv", row_count), *options)
            for row_count in (self._row_count // 10, self._row_count)
        )
        yield (
            f"peak memory, CSV of {self._row_count // 10:,} and {self._row_count:,} rows",
            f"{small_peak:.0f} and {large_peak:.0f} MB, {large_peak / small_peak - 1:+.0%}",
        )

    def measure_ray(self) -> Figures:
        local_rate, _ = self._local_rate
        with connect_ray("local", num_cpus=CORE_COUNT):
            import ray

            rate, description = self._measure_track_rate("--ray", ray.get_runtime_context().gcs_address)
        yield "track --ray, on a running cluster", f"{description}; {rate / local_rate:.0%} of the local rate"

    @cached_property
    def _local_rate(self) -> tuple[float, str]:
        return self._measure_track_rate()

    def _measure_track_rate(self, *options: object) -> tuple[float, str]:
        """Exclude the start-up by subtracting a short run, since Ray's first results arrive in blocks."""
        options = (*options, "--workers", CORE_COUNT)
        short_run = measure_line_times(self._log, *options, "--limit", STARTUP_DIALOGUES)
        full_run = measure_line_times(self._log, *options)
        assert len(full_run) == sum(map(len, self._conversations))
        rate = (len(full_run) - len(short_run)) / (full_run[-1] - short_run[-1])
        return rate, f"{rate:.1f} turns/s after start-up, {len(full_run):,} turns in {full_run[-1]:.1f} s in all"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["rate", "concurrency", "memory", "ray"])
    parser.add_argument("--data", type=Path, help="MultiWOZ dialogues for `rate` and `ray`; by default synthetic ones")
    parser.add_argument("--dialogues", type=int, default=200, help="for `rate` and `ray`")
    parser.add_argument("--rows", type=int, default=500_000, help="of the larger file of `memory`")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        benchmark = Benchmark(Path(directory), options)
        for part in options.parts:
            for name, figure in getattr(benchmark, f"measure_{part}")():
                print(f"{name}: {figure}", flush=True)


if __name__ == "__main__":
    main()
