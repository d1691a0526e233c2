"""Load an object from a user's Python file, given a reference of the form `file.py:name`."""

import importlib.util
import sys
import zlib
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, TypeIs

from parsingdst.errors import InputError, format_unknown_name


def is_object_reference(value: object) -> TypeIs[str]:
    """Return whether `value` is a string of the form `file.py:name`."""
    return isinstance(value, str) and value.rpartition(":")[0].endswith(".py")


def load_object(reference: str) -> Any:
    """Return the object that `reference` names. Each file is executed once in a process."""
    if not is_object_reference(reference):
        raise InputError(f"expected a reference of the form file.py:name, got {reference!r}")
    filename, _, name = reference.rpartition(":")
    if not Path(filename).is_file():
        raise InputError(f"cannot load {reference!r}: no such file")
    namespace = vars(_import_file(Path(filename).resolve()))
    if name not in namespace:
        public_names = [key for key in namespace if not key.startswith("_")]
        raise InputError(f"cannot load {reference!r}: {format_unknown_name('name', name, public_names)}")
    return namespace[name]


@cache
def _import_file(path: Path) -> ModuleType:
    # The suffix keeps a file such as json.py from replacing a module of that name in sys.modules.
    spec = importlib.util.spec_from_file_location(f"{path.stem}_{zlib.crc32(bytes(path)):08x}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.path.append(str(path.parent))  # so that the file can import its neighbours
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        raise InputError(f"cannot import {path}: {type(error).__name__}: {error}") from error
    return module
