"""Pure functions that apply acts to a pending turn."""
