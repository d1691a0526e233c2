"""Runs all Ray scenarios on one loopback cluster, and writes their results to the directory in `sys.argv[1]`.

This is a separate process because Ray installs signal handlers, threads and warning filters in its driver.
"""

import json
import subprocess
import sys
from pathlib import Path

import psutil
import pyarrow
import pyarrow.parquet

from parsingdst.cli import app
from parsingdst.integrations.data_frame import track_data_frame
from parsingdst.integrations.ray_cluster import connect_ray
from parsingdst.integrations.ray_data import track_dataset
from parsingdst.testing import acts
from tests.batch.helpers import SCHEMA, AssignmentParser, ConcurrencyProbe, write_chat_log
from tests.mock_server import ChatServer, Failure

CONCURRENCY = 4


def run_track(*arguments):
    return app(["track", *map(str, arguments)], standalone_mode=False)


def kill_tracking_actor():
    """Kill one actor of the cluster that this process started."""
    children = psutil.Process().children(recursive=True)
    next(child for child in children if "_TrackingActor" in " ".join(child.cmdline()[:1])).kill()


def run_dataset_scenario(directory):
    import ray

    rows = [
        {"case_id": index % 40, "role": "note" if index == 5 else "user", "text": f"guests={index}", "csat": index % 40}
        for index in range(80)
    ]
    table = pyarrow.Table.from_pylist(rows)
    dataset = ray.data.from_arrow([table.slice(start, 20) for start in range(0, 80, 20)])
    batches = track_dataset(dataset, SCHEMA, AssignmentParser()).iter_batches(batch_format="pyarrow")
    pyarrow.parquet.write_table(pyarrow.concat_tables(batches), directory / "dataset.parquet")
    pyarrow.parquet.write_table(track_data_frame(table, SCHEMA, AssignmentParser()), directory / "frame.parquet")


def run_kill_scenario(directory):
    log = write_chat_log(directory / "log.jsonl", *([f"north {index}", "more"] for index in range(64)))
    killed = []
    probe = ConcurrencyProbe(
        acts("set hotel.area north"), on_request=lambda count: count == 40 and killed.append(kill_tracking_actor())
    )
    with ChatServer(probe) as server:
        options = "--base-url", server.url, "--concurrency", CONCURRENCY, "--per", "turn"
        run_track(log, *options, "--out", directory / "ray.csv", "--ray", "auto", "--workers", 2)
        results = {"kill_count": len(killed), "peak_count": probe.peak_count, "request_count": probe.request_count}
        run_track(log, *options, "--out", directory / "local.csv")
    return results


def run_error_scenario(directory):
    """Connect from another process, by address."""
    import ray

    with ChatServer(lambda request: Failure(401)) as server:
        options = "--base-url", server.url, "--ray", ray.get_runtime_context().gcs_address, "--workers", "1", "--json"
        command = [sys.executable, "-m", "parsingdst", "track", directory / "log.jsonl", *options]
        process = subprocess.run(command, capture_output=True, text=True, check=False)
    return {"status": process.returncode, "out": process.stdout, "err": process.stderr}


def get_socket_addresses():
    """Return the peer and listening addresses of the sockets of this process and the cluster."""
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    connections = [
        connection for process in processes if process.is_running() for connection in process.net_connections()
    ]
    return sorted({(connection.raddr or connection.laddr).ip for connection in connections})


def main():
    directory = Path(sys.argv[1])
    with connect_ray("local", num_cpus=2, object_store_memory=100 * 2**20):
        addresses = get_socket_addresses()
        run_dataset_scenario(directory)
        results = run_kill_scenario(directory) | run_error_scenario(directory) | {"addresses": addresses}
    (directory / "results.json").write_text(json.dumps(results))


if __name__ == "__main__":
    main()
