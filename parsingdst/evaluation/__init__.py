"""Evaluation of a tracker: runs, scores, baselines and reports. Scoring does not import LangChain."""
