"""The person's view of a recorded run."""
