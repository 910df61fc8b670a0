"""The methods that improve values. `attempt.py` says what a rung is, and `ladder.py` puts them in order."""
