"""The two halves of the review screen."""
