"""What the rules run, and the plan that lays out their jobs and folders."""
