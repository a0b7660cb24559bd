"""What happens before any job: checking the inputs, and laying out the jobs and their files."""
