# Shells and full-screen programs for the terminal pane.
debian zsh fish less procps
command -v vim >/dev/null || debian vim
command -v tmux >/dev/null || debian tmux
command -v git >/dev/null || debian git
