"""Examples from templates, for the acts that are rare in the annotated dialogues."""
