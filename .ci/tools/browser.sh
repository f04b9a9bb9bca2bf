# A real browser, and a display on which to show it.
debian chromium xvfb
command -v node >/dev/null || debian nodejs
