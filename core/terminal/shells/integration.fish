# Marks each prompt and command for Workbench. fish has read the user's own start-up files by now.
set -g __workbench_mark $WORKBENCH_MARK
set -e WORKBENCH_MARK
set -e WORKBENCH_SCRIPT

# What it takes to run the same command again from the editor. An alias is a function that says so.
function __workbench_state
    command env -0
    set -l names (string match -ra '[\w.+-]+' -- $argv)
    set -l seen
    while set -q names[1]
        set -l name $names[1]
        set -e names[1]
        if contains -- $name $seen; or contains -- $name (builtin -n); or not functions -q -- $name
            continue
        end
        set -a seen $name
        if set -l text (functions -Dv -- $name | string replace -rf '^alias [^= ]+[= ]' '')
            printf 'alias %s=%s\0' $name "$text"
            set -a names (string match -ra '[\w.+-]+' -- $text)
        else
            printf 'function %s\0' $name
        end
    end
end

function __workbench_start --on-event fish_preexec
    printf '\e]133;V;wb=%s;env=%s\a' $__workbench_mark (__workbench_state $argv 2>/dev/null | command base64 | string join '')
    printf '\e]133;C;wb=%s;cmd=%s\a' $__workbench_mark (string split \n -- $argv | string join '; ' | string replace -ra '[[:cntrl:]]' ' ')
end

function __workbench_end --on-event fish_postexec
    printf '\e]133;D;%d;wb=%s\a' $status $__workbench_mark
end

function __workbench_prompt --on-event fish_prompt
    printf '\e]133;A;wb=%s\a\e]7;file://%s\a' $__workbench_mark (string escape --style=url -- $PWD)
end
