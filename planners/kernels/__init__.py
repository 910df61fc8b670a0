"""Compiled loops. They take every decision as an argument, and write only into the arrays handed to them."""
