"""What a recorded run did: storing it, summing it up, and answering questions about it."""
