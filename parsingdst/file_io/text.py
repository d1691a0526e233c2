"""Text input: opening files, decompression by suffix, size limits and lone surrogates."""

import bz2
import gzip
import io
import json
import lzma
import reprlib
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePath
from typing import IO, Any

from parsingdst.errors import InputError

File = Path | zipfile.Path

STDIN = Path("-")
MAX_BYTES = 2**30  # of one document, one line, or the decompressed content of a file

_DECOMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def get_file_name(file: File) -> str:
    """Return the name of `file` for error messages."""
    return "standard input" if file == STDIN else str(file)


def get_format_suffix(file: File) -> str:
    """Return the lower-case suffix of `file` without its compression suffix: `.csv` for `log.CSV.gz`."""
    path = PurePath(file.name.lower())
    return PurePath(path.stem).suffix if path.suffix in _DECOMPRESSORS else path.suffix


def format_repr(value: object) -> str:
    """Return a truncated and escaped representation of `value` for error messages."""
    return reprlib.repr(value)


def replace_surrogates(text: str) -> str:
    """Replace each lone surrogate with `?`. JSON can contain them, but UTF-8 cannot encode them."""
    return text.encode(errors="replace").decode()


@contextmanager
def translate_io_errors(file: File) -> Iterator[None]:
    """Convert read errors to an `InputError` that names `file`."""
    name = get_file_name(file)
    try:
        yield
    except RecursionError:
        raise InputError(f"{name}: nested too deeply") from None
    except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile, zipfile.BadZipFile) as error:
        raise InputError(f"{name}: damaged or truncated ({error})") from None
    except OSError as error:
        raise InputError(f"{name}: {error.strerror or error}") from None


@contextmanager
def open_binary(file: File) -> Iterator[IO[bytes]]:
    """Open `file`, decompressing it if its suffix is `.gz`, `.bz2` or `.xz`. Standard input is left open."""
    with translate_io_errors(file), ExitStack() as stack:
        try:
            stream: Any = sys.stdin.buffer if file == STDIN else stack.enter_context(file.open("rb"))
        except RuntimeError:  # raised by zipfile
            raise InputError(f"{file}: encrypted, or compressed by an unsupported method; extract it first") from None
        if decompress := _DECOMPRESSORS.get(file.suffix.lower()):
            stream = stack.enter_context(decompress(stream))
            # Seeking uses no memory, and finds a decompression bomb or a truncated file before any model call.
            check_decompressed_size(stream.seek(MAX_BYTES + 1), file)
            stream.seek(0)
        yield stream


@contextmanager
def open_text(file: File, encoding: str | None = None, *, encoding_hint: str = "save it as UTF-8") -> Iterator[IO[str]]:
    """Open `file` as text with universal newlines.

    Args:
        file: A path, a member of a zip archive, or `STDIN`.
        encoding: A Python codec name. The default is UTF-8 with an optional byte order mark.
        encoding_hint: The end of the error message for content that cannot be decoded.
    """
    with open_binary(file) as binary_stream:
        try:
            stream = io.TextIOWrapper(binary_stream, encoding=encoding or "utf-8-sig")
        except LookupError:
            raise InputError(f"unknown encoding {encoding!r}") from None
        try:
            yield stream
        except UnicodeError:
            raise InputError(f"{get_file_name(file)}: not {encoding or 'UTF-8'} text; {encoding_hint}") from None
        finally:
            stream.detach()


def read_text(file: File, limit: int = MAX_BYTES) -> str:
    """Read a UTF-8 file of at most `limit` characters."""
    with open_text(file) as stream:
        return check_size_limit(limit, stream.read(limit + 1), get_file_name(file))


def iter_lines(stream: IO[str], file_name: str) -> Iterator[str]:
    """Yield the lines of `stream`, without the byte order marks that concatenated files contain."""
    while line := stream.readline(MAX_BYTES + 1):
        yield check_size_limit(MAX_BYTES, line, file_name).lstrip("\ufeff")


def check_size_limit(limit: int, text: str, location: str) -> str:
    """Return `text`, or raise `InputError` if it has more than `limit` characters."""
    if len(text) > limit:
        raise InputError(f"{location}: larger than the limit of {limit // 2**20:,} MB")
    return text


def check_decompressed_size(size: int, file: File) -> None:
    """Raise `InputError` if `size` exceeds `MAX_BYTES`."""
    if size > MAX_BYTES:
        raise InputError(f"{get_file_name(file)}: decompresses to more than the limit of {MAX_BYTES // 2**20:,} MB")


def parse_json(text: str, file_name: str, line_number: int = 1, **options: Any) -> Any:
    """Parse JSON that starts at `line_number` of a file. `options` are passed to `json.loads`."""
    try:
        return json.loads(text, strict=False, **options)
    except json.JSONDecodeError as error:
        location = f"{file_name}, line {line_number + error.lineno - 1}, column {error.colno}"
        raise InputError(f"{location}: not valid JSON ({error.msg.removesuffix(' at')})") from None
    except RecursionError:
        raise InputError(f"{file_name}, line {line_number}: nested too deeply") from None
    except InputError:  # raised by a hook in `options`
        raise
    except ValueError:
        raise InputError(f"{file_name}, line {line_number}: contains a number with too many digits") from None
