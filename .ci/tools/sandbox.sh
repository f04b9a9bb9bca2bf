# The sandbox of `--approval auto`.
debian bubblewrap
