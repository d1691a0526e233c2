"""Write docs/api.md from the signatures and docstrings of the public API."""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import parsingdst
from parsingdst import testing

OUTPUT_PATH = Path(__file__).parents[1] / "docs" / "api.md"

_HEADER = """# API reference

Import these names from `parsingdst`, and `ScriptedModel` and `acts` from `parsingdst.testing`. This page is generated
from the docstrings by `python -m scripts.generate_api_reference`."""
_SECTION = re.compile(r"^(Args|Attributes|Returns|Raises):\n((?:(?: {4}.*)\n?)+)", re.MULTILINE)
_MAX_SIGNATURE_LENGTH = 110

type Function = ast.FunctionDef | ast.AsyncFunctionDef


def render_reference() -> str:
    """Return the page as Markdown."""
    objects = [*(getattr(parsingdst, name) for name in parsingdst.__all__), testing.ScriptedModel, testing.acts]
    parts = [_HEADER]
    for public_object in sorted(objects, key=lambda item: item.__name__.casefold()):
        node = ast.parse(textwrap.dedent(inspect.getsource(public_object))).body[0]
        assert isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef)
        parts.append(f"## {node.name}")
        parts += _render_class(node) if isinstance(node, ast.ClassDef) else _render_function(node, node.name)
    return "\n\n".join(filter(None, parts)) + "\n"


def _render_class(node: ast.ClassDef) -> Iterator[str]:
    methods = {item.name: item for item in node.body if isinstance(item, ast.FunctionDef | ast.AsyncFunctionDef)}
    if "__init__" in methods:
        yield _format_signature(methods["__init__"], node.name)
    yield _format_docstring(node)
    yield "\n".join(
        f"- `{ast.unparse(field)}`: {' '.join(str(comment.value.value).split())}"
        for field, comment in pairwise(node.body)
        if isinstance(field, ast.AnnAssign)
        and isinstance(comment, ast.Expr)
        and isinstance(comment.value, ast.Constant)
    )
    for name, method in methods.items():
        if not name.startswith("_") and ast.get_docstring(method):
            yield f"### {node.name}.{name}"
            yield from _render_function(method, name)


def _render_function(node: Function, name: str) -> list[str]:
    return [_format_signature(node, name), _format_docstring(node)]


def _format_signature(node: Function, name: str) -> str:
    parameters = re.sub(r"^(self|cls)(, |$)", "", ast.unparse(node.args))
    prefix = "async " * isinstance(node, ast.AsyncFunctionDef)
    result = f" -> {ast.unparse(node.returns)}" if node.returns and node.name != "__init__" else ""
    if len(f"{prefix}{name}({parameters}){result}") > _MAX_SIGNATURE_LENGTH:
        parameters = "\n    " + re.sub(r", (?=\*|\w+: )", ",\n    ", parameters) + ",\n"
    return f"```text\n{prefix}{name}({parameters}){result}\n```"


def _format_docstring(node: Function | ast.ClassDef) -> str:
    """Turn each section of a Google-style docstring into a list."""

    def format_section(match: re.Match[str]) -> str:
        entries = (" ".join(entry.split()) for entry in re.split(r"\n(?= {4}\S)", match[2]))
        return f"{match[1]}:\n\n" + "".join(f"- {re.sub(r'^([*\w]+): ', r'`\1`: ', entry)}\n" for entry in entries)

    return _SECTION.sub(format_section, ast.get_docstring(node) or "").strip()


if __name__ == "__main__":
    OUTPUT_PATH.write_text(render_reference(), encoding="utf-8")
