"""File formats, with no dialogue logic."""
