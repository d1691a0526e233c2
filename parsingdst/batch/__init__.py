"""Tracking of many dialogues: worker processes, resumption and result tables."""
