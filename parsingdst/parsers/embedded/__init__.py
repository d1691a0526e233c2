"""A small schema-guided network that parses on the CPU, with no key and no download."""

from parsingdst.parsers.embedded.parser import EmbeddedParser

__all__ = ["EmbeddedParser"]
