"""Load a `Schema` from a file, a mapping, classes or tools."""

from parsingdst.dialogue.schema_sources.catalogs import with_multiwoz_catalogs
from parsingdst.dialogue.schema_sources.loader import load_schema, load_tool, merge_schemas
from parsingdst.dialogue.schema_sources.tools import is_tool

__all__ = ["is_tool", "load_schema", "load_tool", "merge_schemas", "with_multiwoz_catalogs"]
