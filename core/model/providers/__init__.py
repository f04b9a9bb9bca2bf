"""One module for each model API. A service's own shapes stay in here."""
