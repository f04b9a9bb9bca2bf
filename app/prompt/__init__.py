"""What happens to text typed at the prompt, and the requests shown above it."""
