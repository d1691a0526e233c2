"""Public corpora as training examples."""
