"""Wiring steps into a LangGraph graph, and the ways to run one."""
