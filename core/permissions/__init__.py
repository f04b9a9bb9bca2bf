"""Rules that deny, ask about or allow a call."""
