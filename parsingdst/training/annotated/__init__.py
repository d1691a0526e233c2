"""Dialogues with inline labels. data/annotated/README.md defines the format."""
