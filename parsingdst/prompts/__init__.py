"""Prompts: templates as files, and the code that fills them from a schema."""
