import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from parsingdst.errors import InputError
from parsingdst.evaluation import download
from parsingdst.evaluation.download import Archive, resolve_dataset_path

CONTENT = b"hello\n"
BLOB_SHA1 = "ce013625030ba8dba906f756967f9e9ca394464a"  # echo hello | git hash-object --stdin


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def file_server(monkeypatch, tmp_path):
    """A loopback server that replaces every real URL."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status, server.body = 0, 200, CONTENT
        url = f"http://127.0.0.1:{server.server_port}/data.zip"
        monkeypatch.setattr(download, "ARCHIVES", {"multiwoz-2.4": Archive(url, BLOB_SHA1)})
        monkeypatch.setenv("PARSINGDST_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_resolve_dataset_path_downloads_once(file_server, tmp_path):
    assert (
        resolve_dataset_path("multiwoz-2.4")
        == resolve_dataset_path("MultiWOZ-2.4")
        == tmp_path / "cache/multiwoz-2.4.zip"
    )
    assert resolve_dataset_path("multiwoz-2.4").read_bytes() == CONTENT
    assert file_server.requests == 1


def test_resolve_dataset_path_replaces_corrupt_copy():
    resolve_dataset_path("multiwoz-2.4").write_bytes(b"damaged")
    assert resolve_dataset_path("multiwoz-2.4").read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [(200, b"other\n", "checksum"), (200, b"hel", "try again"), (404, CONTENT, "Not Found")],
)
def test_resolve_dataset_path_caches_no_failed_download(file_server, tmp_path, status, body, cause):
    file_server.status, file_server.body = status, body
    with pytest.raises(InputError, match=cause):
        resolve_dataset_path("multiwoz-2.4")
    assert not list((tmp_path / "cache").iterdir())


def test_resolve_dataset_path_reports_unwritable_cache(file_server, tmp_path):
    (tmp_path / "cache").touch()
    with pytest.raises(InputError, match="set PARSINGDST_CACHE"):
        resolve_dataset_path("multiwoz-2.4")
    assert file_server.requests == 0


def test_resolve_dataset_path_returns_local_path_unchanged(file_server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("multiwoz-2.4").mkdir()
    assert (resolve_dataset_path("multiwoz-2.4"), resolve_dataset_path("logs.jsonl")) == (
        Path("multiwoz-2.4"),
        Path("logs.jsonl"),
    )
    assert file_server.requests == 0
