"""What each turn changed, by file tools and by commands, and the way back."""
