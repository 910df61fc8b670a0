"""Where a policy leads: its route, the waypoints of that, and the plan that is saved for a robot."""
