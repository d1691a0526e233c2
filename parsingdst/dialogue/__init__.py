"""The dialogue model: schemas, acts, rules and turns. It calls no language model."""
