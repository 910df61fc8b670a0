"""Colours, marks and an env's frames. Pillow and matplotlib load only with the modules that need them."""
