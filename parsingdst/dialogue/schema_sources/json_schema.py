"""Derive slots from the properties of a JSON Schema, with the bindings that map them back."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from parsingdst.dialogue.limits import MAX_SLOTS
from parsingdst.dialogue.schema_sources.bindings import (
    Binding,
    DateTimeBinding,
    ObjectBinding,
    RangeBinding,
    RecordsBinding,
    SlotBinding,
    TupleBinding,
    UnionBinding,
    ValueCodec,
)
from parsingdst.dialogue.schema_sources.references import UNION_KEY, Node, NodeResolver
from parsingdst.dialogue.schema_sources.scalars import convert_scalar, read_bounds
from parsingdst.dialogue.schema_sources.slot_table import PropertyPath, SlotTable
from parsingdst.dialogue.slot_types import SLOT_TYPES
from parsingdst.dialogue.value_types import Scalar, split_datetime

ALTERNATIVE_KEYS = "x-alternative-keys"  # of an object: other accepted names, each with the property that it stands for

_MAX_DEPTH = 8  # of nested objects
# Slot keys that a property may carry beside JSON Schema's own keywords.
_EXTENSION_KEYS = ("label", "aliases", "catalog", "entity", "offerable", "unit", "required_if")
_LIST_KEYWORDS = {"minItems": "min_items", "maxItems": "max_items"}
_BOUND_KEYS = ("min", "max", "exclusive_min", "exclusive_max")


class ConvertedSchema(NamedTuple):
    """The result of `convert_json_schema`."""

    slots: dict[str, dict[str, Any]]
    binding: Binding | None
    untracked: dict[str, bool]  # each property that no slot can store, and whether its parent requires it


def convert_json_schema(root: Node) -> ConvertedSchema:
    """Return a slot for each property of `root`. Those of a nested object are named like `address_street`."""
    converter = _Converter(NodeResolver(root))
    node = converter.resolver.resolve_node(root)
    table = _create_table(node)
    path = ("items",) if _is_array(node) and not _get_tuple_items(node) else ()
    binding = converter.convert_node({**node, "description": ""}, _Position(table, path))
    return ConvertedSchema(table.get_slots(), binding, converter.untracked)


@dataclass(frozen=True)
class _Position:
    """Where a node is, and what it inherits from the nodes above it."""

    table: SlotTable
    path: PropertyPath = ()
    record_path: PropertyPath = ()  # of the enclosing list of records
    conditions: Mapping[str, Any] | None = field(default_factory=dict)  # {} if required, None if optional
    description: str = ""
    is_sensitive: bool = False
    ancestor_ids: tuple[int, ...] = ()  # of the nodes being converted, to detect recursion


class _Converter:
    def __init__(self, resolver: NodeResolver) -> None:
        self.resolver = resolver
        self.untracked: dict[str, bool] = {}
        self._node_count = 0

    def convert_node(self, node: Node, position: _Position) -> Binding | None:
        """Add the slots for a resolved `node`. Return None if no slot can store it."""
        self._node_count += 1
        if self._node_count > 2 * MAX_SLOTS:
            raise ValueError(f"more than {MAX_SLOTS:,} slots")
        if node.get("sensitive") or node.get("format") == "password":
            position = replace(position, is_sensitive=True)
        if UNION_KEY in node:
            return self._convert_union(node, position)
        if binding := self._convert_range(node, position):
            return binding
        if node.get("range") is True:
            raise ValueError(f"{'.'.join(position.path)}: 'range' needs two numbers, dates or times of one type")
        if node.get("properties"):
            return self._convert_object(node, position)
        if _get_tuple_items(node):
            return self._convert_tuple(node, position)
        if _is_array(node):
            return self._convert_array(node, position)
        if node.get("format") == "date-time":
            return _convert_datetime(node, position)
        return _convert_scalar(node, position) if _is_scalar(node) else None

    def _convert_object(self, node: Node, position: _Position, tag_key: str | None = None) -> ObjectBinding | None:
        properties = node["properties"]
        if (inner := _enter_node(position, properties)) is None:
            return None
        bindings, required_keys, null_keys = {}, set[str](), set[str]()
        for key, unresolved in properties.items():
            if key == tag_key:
                continue
            child = self.resolver.resolve_node(unresolved)
            if key in node.get("required", ()):
                (null_keys if child.get("nullable") else required_keys).add(key)
            conditions = position.conditions if key in required_keys else None
            child_position = replace(inner, path=(*position.path, key), conditions=conditions)
            if any("properties" in branch for branch in child.get(UNION_KEY, [child])):
                # The property's own description tells `pickup.street` from `dropoff.street`; its class's does not.
                child = {**child, "description": ""}
                description = _join_descriptions(position.description, unresolved.get("description"))
                child_position = replace(child_position, description=description)
            if child.get("required_if") and child.get("properties"):
                child_position = replace(child_position, conditions=child["required_if"])
            if binding := self.convert_node(child, child_position):
                bindings[key] = binding
            else:
                self.untracked[".".join((*position.record_path, *child_position.path))] = key in required_keys
        if not bindings and tag_key is None:
            return None
        return ObjectBinding(bindings, frozenset(required_keys), frozenset(null_keys), node.get(ALTERNATIVE_KEYS, {}))

    def _convert_tuple(self, node: Node, position: _Position) -> Binding | None:
        items = [self.resolver.resolve_node(item) for item in _get_tuple_items(node)]
        if not all(_is_scalar(item) or item.get("format") == "date-time" or item.get("properties") for item in items):
            return None
        if any(_enter_node(position, item["properties"]) is None for item in items if item.get("properties")):
            return None
        description = _join_descriptions(position.description, node.get("description"))
        bindings = []
        for number, item in enumerate(items, 1):
            name = "_".join(str(item.get("title", number)).lower().split())
            is_unique = sum(other.get("title") == item.get("title") for other in items) == 1
            path = (*position.path, name if is_unique else str(number))
            bindings.append(self.convert_node(item, replace(position, path=path, description=description)))
        return TupleBinding(tuple(filter(None, bindings))) if all(bindings) else None

    def _convert_array(self, node: Node, position: _Position) -> Binding | None:
        item = self.resolver.resolve_node(node.get("items") or {})
        list_keys: dict[str, Any] = {"multiple": True}
        list_keys |= {key: node[keyword] for keyword, key in _LIST_KEYWORDS.items() if node.get(keyword)}
        if _is_scalar(item):
            is_sensitive = position.is_sensitive or bool(item.get("sensitive")) or item.get("format") == "password"
            keys, codec = convert_scalar(item)
            keys |= _read_annotations(item, position) | list_keys
            if isinstance(default := node.get("default"), list) and default:
                keys["default"] = [codec.decode_value(value) for value in default]
            return SlotBinding(_add_slot(node, replace(position, is_sensitive=is_sensitive), keys), codec)
        if position.record_path or (inner := _enter_node(position, node.get("items"))) is None:
            return None
        table = _create_table(item)
        item_position = replace(inner, table=table, path=(), record_path=position.path, conditions={}, description="")
        if (binding := self.convert_node({**item, "description": ""}, item_position)) is None:
            return None
        keys = {"type": "record", "slots": table.get_slots(), **list_keys}
        return RecordsBinding(_add_slot(node, position, keys), binding)

    def _convert_range(self, node: Node, position: _Position) -> Binding | None:
        """An object with exactly `min` and `max` is a range. So is any object or tuple of two with `range: true`."""
        properties = node.get("properties") or {}
        is_implied = properties.keys() == {"min", "max"} and node.get("range") is not False
        if not position.path or not (is_implied or node.get("range") is True):
            return None
        keys = ("min", "max") if is_implied else tuple(properties)
        ends = [self.resolver.resolve_node(end) for end in [properties[key] for key in keys] or _get_tuple_items(node)]
        if len(ends) != 2 or not all(map(_is_scalar, ends)):
            return None
        (low_keys, codec), (high_keys, _) = map(convert_scalar, ends)
        if low_keys.get("type") != high_keys.get("type") or not SLOT_TYPES[low_keys.get("type", "text")].is_ordered:
            return None
        slot_keys = {key: value for key, value in low_keys.items() if "max" not in key}
        slot_keys |= {key: value for key, value in high_keys.items() if "max" in key}
        slot_keys |= {"unit": ends[0]["unit"]} if "unit" in ends[0] else {}
        required_ends, null_ends = set[str](), set[str]()
        for index, end in enumerate(("min", "max")):
            if not keys or keys[index] in node.get("required", ()):
                (null_ends if ends[index].get("nullable") else required_ends).add(end)
        name = _add_slot(node, position, slot_keys | {"range": True})
        return RangeBinding(
            name, codec, (keys[0], keys[1]) if keys else None, frozenset(required_ends), frozenset(null_ends)
        )

    def _convert_union(self, node: Node, position: _Position) -> Binding | None:
        if _is_scalar(node):
            return _convert_scalar(node, position)
        branches = node[UNION_KEY]
        if {branch.get("format") for branch in branches} == {"date", "date-time"}:
            return _convert_datetime(node, position, is_time_optional=True)
        if tag_key := self._find_tag_key(node):
            return self._convert_tagged_union(branches, tag_key, position)
        arrays = [branch for branch in branches if _is_array(branch)]
        scalars = [branch for branch in branches if _is_scalar(branch)]
        if len(arrays) == 1 and not _get_tuple_items(arrays[0]):
            item = self.resolver.resolve_node(arrays[0].get("items") or {})
            others = [branch for branch in branches if branch is not arrays[0]]
            if all(
                (other.get("type"), other.get("properties")) == (item.get("type"), item.get("properties"))
                for other in others
            ):
                return self.convert_node(arrays[0], position)  # `X | list[X]`
        others = [branch for branch in branches if not _is_scalar(branch)]
        if len(scalars) > 1:
            scalars = [{UNION_KEY: scalars}]
        # The binding reports what the selected branch lacks, so no slot is required by itself.
        optional = replace(position, conditions=None)
        bindings = [binding for branch in (*scalars, *others) if (binding := self.convert_node(branch, optional))]
        return UnionBinding(tuple(bindings)) if bindings else None

    def _find_tag_key(self, node: Node) -> str | None:
        """Return the property whose constant values differ between all branches, preferring the declared one."""
        branches = node[UNION_KEY]
        declared = node.get("discriminator")
        declared = declared.get("propertyName") if isinstance(declared, Mapping) else None
        for key in sorted(branches[0].get("properties", ()), key=lambda key: key != declared):
            tags = [self._get_tags(branch, key) for branch in branches]
            if all(tags) and len({tag for branch_tags in tags for tag in branch_tags}) == sum(map(len, tags)):
                return str(key)
        return None

    def _get_tags(self, branch: Node, key: str) -> dict[str, Any]:
        node = self.resolver.resolve_node(branch.get("properties", {}).get(key, {}))
        return {str(tag): tag for tag in node.get("enum", ())}

    def _convert_tagged_union(self, branches: list[Node], tag_key: str, position: _Position) -> Binding | None:
        tags = [self._get_tags(branch, tag_key) for branch in branches]
        choices = {name: tag for branch_tags in tags for name, tag in branch_tags.items()}
        if any(_enter_node(position, branch["properties"]) is None for branch in branches):
            return None
        tag_node = self.resolver.resolve_node(branches[0]["properties"][tag_key])
        tag_position = replace(position, path=(*position.path, tag_key))
        tag_name = _add_slot(
            {"description": tag_node.get("description")}, tag_position, {"type": "choice", "values": list(choices)}
        )
        bindings = [
            self._convert_object(branch, replace(position, conditions={tag_name: list(branch_tags)}), tag_key)
            for branch, branch_tags in zip(branches, tags, strict=True)
        ]
        tag = SlotBinding(tag_name, ValueCodec(choices=choices))
        return UnionBinding(tuple(filter(None, bindings)), tuple(map(tuple, tags)), tag_key, tag)


def _convert_scalar(node: Node, position: _Position) -> Binding:
    keys, codec = convert_scalar(node)
    if node.get("default") is not None:
        keys["default"] = codec.decode_value(node["default"])
    return SlotBinding(_add_slot(node, position, keys), codec)


def _convert_datetime(node: Node, position: _Position, *, is_time_optional: bool = False) -> Binding:
    """Users give the date and the time separately. The limits apply to the date, and the validator checks the rest."""
    bounds = read_bounds(node) | {key: node[key] for key in ("min", "max") if key in node}
    date_keys = {"type": "date"} | {key: split_datetime(bounds[key])[0] for key in ("min", "max") if key in bounds}
    shared = {key: value for key, value in node.items() if key in ("description", "offerable", "required_if")}
    time_keys, time_conditions = {"type": "time"}, None if is_time_optional else position.conditions
    if node.get("default") is not None:
        date_keys["default"], time_keys["default"] = split_datetime(node["default"])
    return DateTimeBinding(
        _add_slot(shared, replace(position, path=(*position.path, "date")), date_keys),
        _add_slot(shared, replace(position, path=(*position.path, "time"), conditions=time_conditions), time_keys),
        is_time_optional,
    )


def _add_slot(node: Node, position: _Position, keys: dict[str, Any]) -> str:
    keys = keys | _read_annotations(node, position)
    if position.conditions == {}:
        keys["required"] = True
    elif position.conditions:
        keys["required_if"] = position.conditions
    if position.is_sensitive:
        keys["sensitive"] = True
    return position.table.add_slot(position.path, keys)


def _read_annotations(node: Node, position: _Position) -> dict[str, Any]:
    keys = {key: node[key] for key in (*_EXTENSION_KEYS, *_BOUND_KEYS) if key in node}
    if description := _join_descriptions(position.description, node.get("description")):
        keys["description"] = description
    examples = node.get("examples")
    if isinstance(examples, list) and (examples := [str(item) for item in examples if isinstance(item, Scalar)]):
        keys["examples"] = examples
    return keys


def _enter_node(position: _Position, container: object) -> _Position | None:
    """Return the position inside `container`, or None if the schema is recursive or too deep there."""
    if id(container) in position.ancestor_ids or len(position.ancestor_ids) >= _MAX_DEPTH:
        return None
    return replace(position, ancestor_ids=(*position.ancestor_ids, id(container)))


def _create_table(node: Node) -> SlotTable:
    return SlotTable(key for branch in node.get(UNION_KEY, [node]) for key in branch.get("properties") or ())


def _join_descriptions(*descriptions: object) -> str:
    return ": ".join(" ".join(text.split()) for text in descriptions if isinstance(text, str) and text.strip())


def _get_tuple_items(node: Node) -> list[Node]:
    items = node.get("prefixItems", node.get("items"))
    return items if isinstance(items, list) else []


def _is_array(node: Node) -> bool:
    return node.get("type") == "array" or ("type" not in node and ("items" in node or "prefixItems" in node))


def _is_scalar(node: Node) -> bool:
    if UNION_KEY in node:
        return all(map(_is_scalar, node[UNION_KEY]))
    if any(isinstance(value, list | Mapping) for value in node.get("enum", ())):
        return False
    is_structured = node.get("type") in ("object", "null") or "properties" in node or _is_array(node)
    return not is_structured and node.get("format") != "date-time"
