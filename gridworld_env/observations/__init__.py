"""The ways of showing a state to an agent."""
