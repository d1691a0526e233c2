"""Parsers turn one utterance into acts: with a chat model, or with the embedded network."""
