"""Commands that choose the model, the rules and the rest of the set-up."""
