# @BLYCK@:shim  blyck_dbg after-add qty="$qty";  blyck_assert '[ "$total" -ge 0 ]' total-ok total="$total"
# The condition is a command, or an exit status. Silent when BLYCK_RELEASE=1, unless BLYCK_DEBUG=1.
_blyck_quote() {
    local text=${1//\\/\\\\} code char
    text=${text//\"/\\\"}
    while [[ $text =~ [$'\001'-$'\037'] ]]; do
        char=${BASH_REMATCH[0]}
        printf -v code '\\u%04x' "'$char"
        text=${text//"$char"/"$code"}
    done
    printf '"%s"' "$text"
}
_blyck_emit() (
    set +eux
    LC_ALL=C level=$1 label=$2 vals='' number='^-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?$'
    [[ $BLYCK_RELEASE == 1 && $BLYCK_DEBUG != 1 ]] && exit
    for pair in "${@:3}"; do
        [[ $pair == *=* ]] || pair="value=$pair"
        value=${pair#*=}
        [[ $value =~ $number ]] || value=$(_blyck_quote "$value")
        vals+="${vals:+,}$(_blyck_quote "${pair%%=*}"):$value"
    done
    [[ -w $BLYCK_TTY ]] && exec 2>>"$BLYCK_TTY"
    printf '@BLYCK@ {"label":%s,"vals":{%s},"level":"%s","loc":%s}\n' "$(_blyck_quote "$label")" "$vals" \
        "$level" "$(_blyck_quote "${BASH_SOURCE[2]}:${BASH_LINENO[1]}")" >&2
)
blyck_dbg() { _blyck_emit debug "$@" || :; }
blyck_assert() {
    [[ ${BLYCK_RELEASE-} == 1 && ${BLYCK_DEBUG-} != 1 || ${1-} == 0 ]] && return
    (eval "${1-false}") >/dev/null 2>&1 || _blyck_emit assert "${@:2}" || :
}
