"""Learners, which sample a model instead of reading it."""
