"""Adapters that run the tracker in other frameworks: agents, graphs with a message list, and data pipelines."""
