"""Download the official MultiWOZ archives into a cache, and verify them."""

import hashlib
from pathlib import Path
from typing import NamedTuple

from parsingdst.errors import InputError

_TIMEOUT_SECONDS = 60


class Archive(NamedTuple):
    """A URL at a fixed commit, and the git blob SHA-1 of the file."""

    url: str
    blob_sha1: str


ARCHIVES = {
    "multiwoz-2.1": Archive(
        "https://raw.githubusercontent.com/budzianowski/multiwoz/"
        "fe0c8e65cfcd8462bd33c86e35f21addc84ca82b/data/MultiWOZ_2.1.zip",
        "c30d869f77e86fe2bf19245120e771f28cb32bfa",
    ),
    "multiwoz-2.4": Archive(
        "https://raw.githubusercontent.com/smartyfh/MultiWOZ2.4/"
        "6807c1d85f547fcaae10494d26991d2d37c90a63/data/MULTIWOZ2.4.zip",
        "e031162b461bddebc9c00ae83234387edde6d449",
    ),
}


def resolve_dataset_path(data: str) -> Path:
    """Return `data` as a path or, if it names an official archive, the verified copy in the cache."""
    if data.lower() not in ARCHIVES or Path(data).exists():
        return Path(data)
    import pooch  # type: ignore[import-untyped]  # slow to import, and `score` must start quickly
    from requests import RequestException

    archive, file_name = ARCHIVES[data.lower()], f"{data.lower()}.zip"
    # Only git's blob hash of each archive is published. pooch cannot compute that, so it is verified here.
    cache = pooch.create(
        pooch.os_cache("parsingdst"),
        base_url="",
        env="PARSINGDST_CACHE",
        registry={file_name: None},
        urls={file_name: archive.url},
    )
    path, advice = Path(cache.abspath, file_name), "try again, or download it yourself and pass its path"
    if path.is_file():
        if _compute_blob_sha1(path) == archive.blob_sha1:
            return path
        path.unlink()
    try:
        cache.fetch(file_name, downloader=pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS))
    except RequestException as error:
        raise InputError(f"{archive.url}: download failed ({error}); {advice}") from None
    except OSError as error:
        raise InputError(f"{path}: {error}; set PARSINGDST_CACHE to a writable directory") from None
    if (actual_sha1 := _compute_blob_sha1(path)) != archive.blob_sha1:
        path.unlink()
        raise InputError(f"{archive.url}: checksum is {actual_sha1}, expected {archive.blob_sha1}; {advice}")
    return path


def _compute_blob_sha1(path: Path) -> str:
    content = path.read_bytes()
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()
