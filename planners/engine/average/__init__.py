"""The best reward per step. docs/mathematics.md has the proofs."""
