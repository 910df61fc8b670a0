"""Plots and animations, made with matplotlib. They take plain arrays, and need no display."""
