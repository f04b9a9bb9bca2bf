# Hands zsh back to the user's own start-up files, and marks each prompt and command for Workbench.
typeset -g __workbench_mark=$WORKBENCH_MARK
if [[ -n $WORKBENCH_ZDOTDIR ]]; then ZDOTDIR=$WORKBENCH_ZDOTDIR; else unset ZDOTDIR; fi
unset WORKBENCH_MARK WORKBENCH_ZDOTDIR
[[ -r ${ZDOTDIR:-$HOME}/.zshenv ]] && source "${ZDOTDIR:-$HOME}/.zshenv"

# What it takes to run the same command again from the editor.
__workbench_state() {
    emulate -L zsh
    command env -0
    printf 'alias %s=%s\0' "${(@kv)aliases}"
    printf 'function %s\0' ${${(k)functions}:#_*}
}
__workbench_start() {
    local line=${1//$'\n'/; }
    printf '\033]133;V;wb=%s;env=%s\007' "$__workbench_mark" "$({ __workbench_state | command base64 | command tr -d '\n'; } 2>/dev/null)"
    printf '\033]133;C;wb=%s;cmd=%s\007' "$__workbench_mark" "${line//[[:cntrl:]]/ }"
}
__workbench_end() {
    printf '\033]133;D;%d;wb=%s\007\033]7;file://%s\007\033]133;A;wb=%s\007' \
        $? "$__workbench_mark" "${PWD//\%/%25}" "$__workbench_mark"
}
preexec_functions+=(__workbench_start)
precmd_functions+=(__workbench_end)
