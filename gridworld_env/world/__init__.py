"""From the arguments to a frozen world, and from its rules to the table that everything else reads."""
