"""What the whole package shares: arrays, checks, compiling, files, moves, positions and metres."""
