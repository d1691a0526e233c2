"""Read a YAML or JSON file as plain data. Duplicate keys are errors, and YAML scalars stay strings."""

from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

import yaml
from yaml.composer import Composer

from parsingdst.errors import InputError
from parsingdst.file_io.text import format_repr, get_file_name, parse_json, read_text

MAX_FILE_LENGTH = 32 * 2**20  # characters of a schema or a catalog
MAX_DEPTH = 32
MAX_NODE_COUNT = 1_000_000  # in a YAML file, with each alias expanded

_BaseLoader: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def read_document(path: Path) -> Any:
    """Read `path` as JSON if one of its suffixes is `.json`, and otherwise as YAML."""
    file_name, text = get_file_name(path), read_text(path, MAX_FILE_LENGTH)
    if not text.strip():
        raise InputError(f"{file_name}: is empty")
    if ".json" in (suffix.lower() for suffix in path.suffixes):
        return parse_json(text, file_name, object_pairs_hook=partial(_build_json_object, file_name))
    try:
        return _StrictLoader(text).load_document()
    except _RejectedNodeError as error:
        raise InputError(f"{file_name}, {error}") from None
    except yaml.MarkedYAMLError as error:
        line_index = error.problem_mark.line if error.problem_mark else 0
        has_tab = "\t" in "".join(text.split("\n")[line_index : line_index + 1])
        cause = f"{error.problem}; indent with spaces, not tabs" if has_tab else error.problem
        raise InputError(f"{file_name}, line {line_index + 1}: not valid YAML ({cause})") from None
    except yaml.YAMLError:
        raise InputError(f"{file_name}: not valid YAML (it contains a control character)") from None


def _build_json_object(file_name: str, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(mapping := dict(pairs)) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise InputError(f"{file_name}: the key {format_repr(key)} is given twice")
    return mapping


class _RejectedNodeError(Exception):
    """Well-formed YAML that this loader does not accept."""

    def __init__(self, node: Any, cause: str) -> None:
        super().__init__(f"line {node.start_mark.line + 1}: {cause}")


class _StrictLoader(_BaseLoader, Composer):  # type: ignore[misc]
    """A `BaseLoader`, which keeps `no`, `12:30` and `007` as typed, with merge keys, nulls and size limits."""

    # libyaml's composer never calls `compose_node`, which applies the limits, so Python's is used with its parser.
    check_node, get_node = Composer.check_node, Composer.get_node

    def __init__(self, text: str) -> None:
        _BaseLoader.__init__(self, text)
        self.anchors: dict[str, Any] = {}
        self._anchor_sizes: dict[str, int] = {}
        self._node_count = self._depth = 0

    def load_document(self) -> Any:
        """Return the only non-empty document of the stream."""
        document = None
        while self.check_node():
            if not _is_null(node := self.get_node()):
                if document is not None:
                    raise _RejectedNodeError(node, "a second YAML document; keep one in a file")
                document = self.construct_document(node)
        return document

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()
        initial_count = self._node_count
        is_alias = isinstance(event, yaml.AliasEvent)
        if is_alias and event.anchor not in self._anchor_sizes:
            raise _RejectedNodeError(event, f"the alias {format_repr(event.anchor)} is undefined or recursive")
        self._node_count += self._anchor_sizes[event.anchor] if is_alias else 1
        if self._node_count > MAX_NODE_COUNT:
            raise _RejectedNodeError(event, f"more than {MAX_NODE_COUNT:,} items, counting what aliases repeat")
        if is_alias:
            return Composer.compose_node(self, parent, index)
        if self._depth > MAX_DEPTH:
            raise _RejectedNodeError(event, f"nested more than {MAX_DEPTH} deep")
        if event.tag and not event.tag.startswith("tag:yaml.org,2002:"):
            raise _RejectedNodeError(event, f"unknown tag {format_repr(event.tag)}; quote text that starts with '!'")
        self.anchors.pop(event.anchor, None)  # YAML allows an anchor to be redefined, and PyYAML does not
        self._anchor_sizes.pop(event.anchor, None)
        self._depth += 1
        node = Composer.compose_node(self, parent, index)
        self._depth -= 1
        self._anchor_sizes[event.anchor] = self._node_count - initial_count
        return node

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key_node, value_node in node.value:
            if not isinstance(key_node, yaml.ScalarNode):
                raise _RejectedNodeError(key_node, "a key must be text; quote text that contains braces")
            if key_node.value in mapping:
                raise _RejectedNodeError(key_node, f"the key {format_repr(key_node.value)} is given twice")
            value = None if _is_null(value_node) else self.construct_object(value_node)
            if key_node.value != "<<":
                mapping[key_node.value] = value
                continue
            for base in value if isinstance(value, list) else [value]:
                if not isinstance(base, dict):
                    raise _RejectedNodeError(
                        key_node, f"only mappings can be merged with '<<', got {format_repr(base)}"
                    )
                merged = base | merged
        return merged | mapping


def _is_null(node: Any) -> bool:
    return isinstance(node, yaml.ScalarNode) and not node.style and node.value.lower() in ("", "~", "null")
