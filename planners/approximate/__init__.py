"""Planning with fewer numbers than there are states."""
