"""Reduce a JSON Schema node to one shape: follow `$ref`, merge `allOf`, and remove `null` from unions."""

from collections.abc import Mapping
from typing import Any

type Node = Mapping[str, Any]

UNION_KEY = "anyOf"  # in a resolved node: two or more resolved, non-null branches
OPAQUE_NODE: Node = {"type": "object"}  # no slot can store it

_MAX_STEPS = 10_000  # nodes visited to resolve one node
_COMBINATORS = ("$ref", "allOf", "anyOf", "oneOf")
_DATA_KEYWORDS = ("const", "default", "enum", "examples", "aliases", "required_if")
_NAMED_NODE_KEYWORDS = ("properties", "$defs", "definitions")
_SHAPE_KEYS = ("type", "enum", "properties", "items", "prefixItems", "format", UNION_KEY)


class NodeResolver:
    """Resolves the nodes of one document. A reference to another document is an error."""

    def __init__(self, root: Node) -> None:
        self._root = root
        self._step_count = 0

    def resolve_node(self, node: Node | bool) -> Node:
        """Return `node` with a single `type` or with `anyOf`, and with `nullable` if it admits null."""
        self._step_count = 0
        return self._resolve_node(node, ())

    def _resolve_node(self, node: Node | bool, references: tuple[str, ...]) -> Node:
        self._step_count += 1
        if self._step_count > _MAX_STEPS:
            raise ValueError(f"one property combines more than {_MAX_STEPS:,} schemas")
        if isinstance(node, bool):
            return {} if node else OPAQUE_NODE
        if node.get("$ref") in references:
            return OPAQUE_NODE
        resolved = {key: value for key, value in node.items() if key not in _COMBINATORS}
        if "const" in resolved:
            resolved["enum"] = [resolved.pop("const")]
        if None in resolved.get("enum", ()):
            resolved["nullable"] = True
        branches = [*node.get("anyOf", ()), *node.get("oneOf", ())]
        if isinstance(resolved.get("type"), list):
            type_branches = [{"type": name} for name in resolved.pop("type")]
            branches = branches or type_branches
        for base in node.get("allOf", ()):
            resolved = merge_nodes(self._resolve_node(base, references), resolved)
        if "$ref" in node:
            target = self._resolve_node(look_up_reference(self._root, node["$ref"]), (*references, node["$ref"]))
            resolved = merge_nodes(target, resolved)
        return _attach_branches(resolved, [self._resolve_node(branch, references) for branch in branches])


def look_up_reference(root: Node, reference: str) -> Any:
    """Return the node of `root` that a `$ref` names by a JSON pointer or an anchor. Nothing is fetched."""
    from referencing import Registry, Specification  # slow to import, and YAML schemas do not need it
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    # A pointer is followed without regard to the draft, because tools mix tuple `items` with `$defs`.
    specification = Specification.OPAQUE if reference.startswith("#/") else DRAFT202012
    try:
        return Registry[Any]().resolver_with_root(specification.create_resource(root)).lookup(reference).contents
    except Unresolvable:
        raise ValueError(f"$ref {reference!r} names nothing in this document") from None


def normalize_dialect(node: Any) -> Any:
    """Return `node` without the departures from JSON Schema that SDKs write: null keywords and upper-case types."""
    if isinstance(node, list | tuple):
        return [normalize_dialect(item) for item in node]
    if not isinstance(node, Mapping):
        return node
    normalized = {}
    for key, value in node.items():
        if key in _DATA_KEYWORDS:
            if value is not None or key == "const":
                normalized[key] = list(value) if isinstance(value, tuple) else value
        elif key in _NAMED_NODE_KEYWORDS and isinstance(value, Mapping):
            normalized[key] = {name: normalize_dialect(child) for name, child in value.items()}
        elif value is not None:
            normalized[key] = value.lower() if key == "type" and isinstance(value, str) else normalize_dialect(value)
    return normalized


def merge_nodes(base: Node, override: Node) -> dict[str, Any]:
    """Return the keys of both nodes. Their `properties` and `required` are combined."""
    merged = {**base, **override}
    if "properties" in base and "properties" in override:
        merged["properties"] = {**base["properties"], **override["properties"]} | {
            key: {"allOf": [node, override["properties"][key]]}
            for key, node in base["properties"].items()
            if key in override["properties"]
        }
    if "required" in base and "required" in override:
        merged["required"] = [*base["required"], *override["required"]]
    return merged


def _attach_branches(node: dict[str, Any], branches: list[Node]) -> dict[str, Any]:
    if any(branch.get("type") == "null" or branch.get("nullable") for branch in branches):
        node["nullable"] = True
    branches = [leaf for branch in branches if branch.get("type") != "null" for leaf in branch.get(UNION_KEY, [branch])]
    # Branches that only constrain `node`, such as alternative `required` lists, are left to the validator.
    if not any(key in branch for branch in branches for key in _SHAPE_KEYS):
        return node
    if len(branches) == 1:
        return merge_nodes(branches[0], node)
    shared = {key: value for key, value in node.items() if key not in ("default", "discriminator", "title")}
    return node | {UNION_KEY: [merge_nodes(branch, shared) for branch in branches]}
