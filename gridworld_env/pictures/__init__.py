"""Drawing. Everything here takes plain arrays and works with no display."""
