"""From a file or a layout to a board: readers, generators, a map fitted to a robot, and its starts and goals."""
