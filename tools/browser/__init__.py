"""`browser`: Chromium through Playwright, with its console piped into the probe buffer."""
