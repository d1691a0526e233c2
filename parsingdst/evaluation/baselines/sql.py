"""IC-DST's SQL: format a schema as tables, and parse a model's query as a state delta. No query is executed."""

import re
from collections.abc import Iterator

from parsingdst.dialogue.schema import DONTCARE, Schema, Slot
from parsingdst.dialogue.slot_types import SLOT_TYPES
from parsingdst.errors import InvalidResponseError

StateDelta = dict[tuple[str, str], list[str]]  # an empty list clears the slot

# Models often leave the quote in "king's college" unescaped, so a quote between letters does not end a string.
_LITERAL = r"""'(?:[^']|''|(?<=\w)'(?=\w))*+'|"(?:[^"]|"")*\""""
_TOKEN = re.compile(rf"{_LITERAL}|`[^`]+`|<>|[<>!]?=|-?\d[\w:.-]*|\w+|\S")


def format_tables(schema: Schema) -> str:
    """Return a table for each domain, with its descriptions and examples as comments."""
    return "\n\n".join(_format_table(name, domain.description, domain.slots) for name, domain in schema.domains.items())


def _format_table(name: str, description: str, slots: dict[str, Slot]) -> str:
    lines = [f"CREATE TABLE {_quote_identifier(name)} ({_format_comment(description)}"]
    for column_number, (column, slot) in enumerate(slots.items(), 1):
        separator = "," if column_number < len(slots) else ""
        lines.append(f"  {_format_column(column, slot)}{separator}{_format_comment(_describe_column(slot))}")
    return "\n".join([*lines, ");"])


def _format_column(name: str, slot: Slot) -> str:
    column = f"{_quote_identifier(name)} {SLOT_TYPES[slot.type].sql_type}{'[]' if slot.multiple else ''}"
    choices = ", ".join(map(_quote_string, (*slot.values, DONTCARE)))
    return f"{column} CHECK ({_quote_identifier(name)} IN ({choices}))" if slot.values else column


def _describe_column(slot: Slot) -> str:
    """Limits are omitted, as in our own prompts: a model that knows them alters values to satisfy them."""
    examples = f"such as {', '.join(map(_quote_string, slot.examples))}" if slot.examples else ""
    return ", ".join(filter(None, [slot.description, slot.unit and f"in {slot.unit}", examples]))


def _format_comment(text: str) -> str:
    return f" -- {' '.join(text.split())}" if text else ""


def _quote_identifier(name: str) -> str:
    return name if re.fullmatch(r"[^\W\d]\w*", name) else '"' + name.replace('"', '""') + '"'


def _quote_string(value: str) -> str:
    return "'" + value.replace("'", "''") + "'"


def parse_query(response: str, schema: Schema) -> StateDelta:
    """Return the conditions of each `SELECT * FROM` query in `response`. Unknown tables and columns are ignored."""
    queries = re.findall(rf"SELECT\s+\*\s+FROM\b((?:{_LITERAL}|(?!```)[^;])*+)", response, re.I)
    if not queries:
        raise InvalidResponseError("the response has no SELECT * FROM query")
    columns = {(domain.lower(), slot.lower()): (domain, slot) for domain, slot in schema.slots}
    delta: StateDelta = {}
    for query in queries:
        sources, *where = _split_tokens(_TOKEN.findall(query), "where")
        aliases = {
            _unquote_token(names[-1]).lower(): _unquote_token(names[0]).lower()
            for names in _split_tokens(sources, ",")
            if names
        }
        for condition in _split_tokens(where[0], "and") if where else ():
            if {"<>", "!=", "not"} & {token.lower() for token in condition[:5]}:  # a negation sets no value
                continue
            alias, column, values = _parse_condition(next(_split_tokens(condition, "or")))
            tables = [aliases.get(alias, alias)] if alias else aliases.values()
            if key := next((columns[table, column] for table in tables if (table, column) in columns), None):
                delta[key] = [*delta.get(key, ()), *values] if schema.slots[key].multiple else values
    return delta


def _parse_condition(tokens: list[str]) -> tuple[str | None, str, list[str]]:
    alias, tokens = (_unquote_token(tokens[0]).lower(), tokens[2:]) if tokens[1:2] == ["."] else (None, tokens)
    if len(tokens) < 3 or tokens[1].lower() not in ("=", "<", ">", "<=", ">=", "is", "in"):
        raise InvalidResponseError(f"cannot parse the condition {' '.join(tokens)[:80]!r}: write column = 'value'")
    column, _, *operands = tokens
    value_tokens = [token for token in operands if token.lower() not in ("(", ")", "[", "]", "array", "null")]
    return (
        alias,
        _unquote_token(column).lower(),
        [_parse_operand(tokens) for tokens in _split_tokens(value_tokens, ",") if tokens],
    )


def _parse_operand(tokens: list[str]) -> str:
    """Return the leading quoted string, or else the unquoted words, which the original IC-DST's queries have."""
    return _unquote_token(tokens[0]) if tokens[0][0] in "'\"" else " ".join(tokens)


def _split_tokens(tokens: list[str], separator: str) -> Iterator[list[str]]:
    part: list[str] = []
    for token in tokens:
        if token.lower() == separator:
            yield part
            part = []
        else:
            part.append(token)
    yield part


def _unquote_token(token: str) -> str:
    quote = token[0]
    return token[1:-1].replace(quote * 2, quote) if quote in "'\"`" and len(token) > 1 else token
