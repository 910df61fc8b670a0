"""The kinds of cell: their rules, the letters that stand for them, and the codes of those letters."""
