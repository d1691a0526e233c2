"""Connects to a Ray cluster, or starts a private one that makes no connection beyond loopback."""

import logging
import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from parsingdst.errors import InputError
from parsingdst.file_io.binary_tables import import_extra

LOCAL = "local"


@contextmanager
def connect_ray(address: str, **init_options: Any) -> Iterator[None]:
    """Connect to the cluster at `address` within the context, unless this process is already connected.

    Args:
        address: `host:port`, "auto" for the running cluster, or "local" to start one on 127.0.0.1.
        init_options: Passed to `ray.init`.
    """
    with ExitStack() as stack:
        stack.enter_context(_set_environment(RAY_USAGE_STATS_ENABLED="0"))
        if address == LOCAL:
            # Without this, Ray finds the machine's address through a socket to a public DNS server, and listens on it.
            # It is read when Ray is imported.
            stack.enter_context(_set_environment(RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0"))
        ray = import_extra("ray", "ray")
        if not ray.is_initialized():
            stack.callback(ray.shutdown)
            init_options |= {"logging_level": logging.ERROR, "log_to_driver": False}
            if address == LOCAL:
                # Ray would otherwise write its token to the temporary home directory, where workers do not look.
                stack.enter_context(_set_environment(RAY_AUTH_TOKEN=secrets.token_hex(32)))
                _start_local_cluster(ray, Path(stack.enter_context(TemporaryDirectory())), init_options)
            else:
                try:
                    ray.init(address, **init_options)
                except (ConnectionError, ValueError) as error:
                    raise InputError(f"cannot connect to the Ray cluster {address!r}: {error}") from None
        yield


def _start_local_cluster(ray: Any, home_directory: Path, init_options: dict[str, Any]) -> None:
    """Ray queries cloud metadata services, even with usage statistics off, unless it finds a cluster configuration."""
    if ray._private.ray_constants.ENABLE_RAY_CLUSTER:
        raise InputError(f"a {LOCAL!r} Ray cluster must start before Ray is imported; call ray.init, and use 'auto'")
    (home_directory / "ray_bootstrap_config.yaml").write_text("{}")
    worker_environment = {"HOME": str(Path.home())}  # for the credentials of model providers
    with _set_environment(HOME=str(home_directory), USERPROFILE=str(home_directory)):
        ray.init(LOCAL, include_dashboard=False, runtime_env={"env_vars": worker_environment}, **init_options)


@contextmanager
def _set_environment(**variables: str) -> Iterator[None]:
    previous_values = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(previous_values)
