# Marks each prompt and command for Workbench. fish has read the user's own start-up files by now.
set -g __workbench_mark $WORKBENCH_MARK
set -e WORKBENCH_MARK
set -e WORKBENCH_SCRIPT

function __workbench_start --on-event fish_preexec
    printf '\e]133;V;wb=%s;env=%s\a' $__workbench_mark (command env -0 2>/dev/null | command base64 | string join '')
    printf '\e]133;C;wb=%s;cmd=%s\a' $__workbench_mark (string split \n -- $argv | string join '; ' | string replace -ra '[[:cntrl:]]' ' ')
end

function __workbench_end --on-event fish_postexec
    printf '\e]133;D;%d;wb=%s\a' $status $__workbench_mark
end

function __workbench_prompt --on-event fish_prompt
    printf '\e]133;A;wb=%s\a\e]7;file://%s\a' $__workbench_mark (string escape --style=url -- $PWD)
end
