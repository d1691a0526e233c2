"""Makes and adapts the embedded parser. The only code that imports torch."""
