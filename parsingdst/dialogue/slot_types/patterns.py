"""A slot's `pattern`, matched in linear time by pydantic's regular expression engine."""

import re
from functools import lru_cache
from typing import NamedTuple

from pydantic_core import SchemaError, SchemaValidator, core_schema

_TOKEN = re.compile(
    r"\\[pPux]\{[^}]*\}|\\c[A-Za-z]|\\.|\[\^\]|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]\\])*\]|\(\?[=!]|\{\d*,?\d*\}|.", re.DOTALL
)
_CLASS_TOKEN = re.compile(r"\[:\w+:\]|\\[wdsWDS]-|-\\[wdsWDS]|\\.|[\[&~]", re.DOTALL)
_FLAGS = re.compile(r"\(\?[aimsux]+\)")
# ECMAScript and Python syntax that the engine spells differently.
_EQUIVALENTS = {"[^]": r"[\s\S]", "{": r"\{", "}": r"\}", "{}": r"\{\}", r"\Z": r"\z", r"\0": r"\x00"}
_EQUIVALENTS |= {r"\<": "<", r"\>": ">"}


class CompiledPattern(NamedTuple):
    """Expressions that must match, and expressions that must not."""

    required: tuple[SchemaValidator, ...]
    forbidden: tuple[SchemaValidator, ...]

    def matches_text(self, text: str) -> bool:
        """Return whether the pattern matches all of `text`."""
        return all(expression.isinstance_python(text) for expression in self.required) and not any(
            expression.isinstance_python(text) for expression in self.forbidden
        )


@lru_cache(maxsize=1024)
def compile_pattern(pattern: str) -> CompiledPattern:
    """Compile `pattern` to match whole values. Each lookahead at its start becomes a separate expression.

    Raises:
        ValueError: `pattern` is malformed, or needs backtracking (a backreference or another lookaround).
    """
    flags = match[0] if (match := _FLAGS.match(pattern)) else ""
    tokens = [_translate_token(token) for token in _TOKEN.findall(pattern.removeprefix(flags))]
    required: list[str] = []
    forbidden: list[str] = []
    start = int(tokens[:1] == ["^"])
    if _find_top_level_token(tokens, "|") is None:
        while tokens[start : start + 1] in (["(?="], ["(?!"]) and (
            length := _find_top_level_token(tokens[start + 1 :], ")")
        ):
            lookahead = f"^(?:{''.join(tokens[start + 1 : start + 1 + length])})"
            (required if tokens[start] == "(?=" else forbidden).append(lookahead)
            del tokens[start : start + length + 2]
    if _find_top_level_token(tokens, ")") is not None:
        raise ValueError(f"pattern {pattern!r} is not a regular expression: unopened group")
    required.append(f"^(?:{''.join(tokens)}{'\n' if 'x' in flags else ''})$")
    return CompiledPattern(
        tuple(_compile_expression(flags + expression, pattern) for expression in required),
        tuple(_compile_expression(flags + expression, pattern) for expression in forbidden),
    )


def _compile_expression(expression: str, pattern: str) -> SchemaValidator:
    try:
        return SchemaValidator(core_schema.str_schema(pattern=expression, regex_engine="rust-regex"))
    except SchemaError as error:
        cause = str(error).splitlines()[-1].strip().removeprefix("error: ").removeprefix("SchemaError: ")
        raise ValueError(f"pattern {pattern!r} is not a regular expression that runs in linear time: {cause}") from None


def _find_top_level_token(tokens: list[str], expected: str) -> int | None:
    depth = 0
    for index, token in enumerate(tokens):
        if token == expected and depth == 0:
            return index
        depth += token.startswith("(") - (token == ")")
    return None


def _translate_token(token: str) -> str:
    if token in _EQUIVALENTS:
        return _EQUIVALENTS[token]
    if token.startswith("{,"):
        return "{0" + token[1:]
    if token.startswith(r"\c") and len(token) == 3:
        return rf"\x{ord(token[2]) % 32:02x}"
    if token.startswith("[") and len(token) > 1:
        return "[" + _CLASS_TOKEN.sub(_translate_class_token, token[1:])
    return token


def _translate_class_token(match: re.Match[str]) -> str:
    """Escape what is a literal in an ECMAScript character class and an operator in the engine's."""
    token = match[0]
    if len(token) == 1:
        return "\\" + token
    return token.replace("-", r"\-") if len(token) == 3 else _EQUIVALENTS.get(token, token)
