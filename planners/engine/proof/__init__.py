"""From values to a proven bound and a policy."""
