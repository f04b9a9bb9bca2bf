"""The engine of `edit`, `replace` and `write`: what the model has seen, and how its changes become bytes."""
