"""Parsing with a LangChain chat model."""
