"""The methods of `GridWorldEnv` other than `reset` and `step`, with a file for each subject."""
