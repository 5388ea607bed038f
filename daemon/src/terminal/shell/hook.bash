# shellcheck shell=bash disable=SC2016,SC2154

__termgate_prompt() {
    local status=$?
    __termgate_stage=0
    __termgate_finish "$status"
    return "$status"
}

# PS0 came with bash 4.4. Without it the hook cannot tell a prompt from `read -e`.
__termgate_can_answer() {
    ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 404)) && shopt -q promptvars
}

# Safe to repeat, and needed again after anything resets the prompt variables.
__termgate_install() {
    local status=$?
    # First, so that it sees the command's status and none of the prompt's output.
    # In this form the status cannot trip `set -e`, and `set -x` shows nothing.
    local call='{ __termgate_prompt && :; } 2>/dev/null'
    [[ ${PROMPT_COMMAND-} == "$call"* ]] || PROMPT_COMMAND=$call$'\n'${PROMPT_COMMAND-}
    if __termgate_can_answer; then
        # These expand to nothing. The subscript records where the shell is, without a fork.
        [[ ${PS2-} == *__termgate_* ]] || PS2='${__termgate_none[__termgate_stage=1]-}'${PS2-}
        [[ ${PS0-} == *__termgate_* ]] ||
            PS0=${PS0-}'${__termgate_none[__termgate_stage=2]-}\e]7713;begin\a'
        # A child bash that inherited them would call a function that it does not have.
        export -n PS0 PS2
    fi
    export -n PROMPT_COMMAND
    return "$status"
}

# Bound to a key that no keyboard has. $1 is the answer for an empty line.
__termgate_answer() {
    local before=${PROMPT_COMMAND-}${PS0-}${PS2-}
    __termgate_install || :
    if [[ -n ${READLINE_LINE-} ]]; then
        [[ ${__termgate_stage-} != 0 ]] || __termgate_quote "$READLINE_LINE"
        if [[ $1 == empty && -z ${READLINE_LINE:READLINE_POINT} ]]; then
            __termgate_tell typed
        else
            __termgate_tell midline
        fi
    elif [[ $before != "$PROMPT_COMMAND$PS0$PS2" ]]; then
        __termgate_tell unsure
    else
        case ${__termgate_stage-} in
        0) __termgate_tell "$1" ;;
        1) __termgate_tell typed ;;
        *) __termgate_tell busy ;;
        esac
    fi
}

# Takes the line that ran one of termgate's files out of the history.
__termgate_forget() {
    local last
    last=$(HISTTIMEFORMAT='' builtin history 1)
    if [[ $last == *'  { . '*'; }' && ($last == *'$__tg'* || $last == *shell/bash*) ]]; then
        last=${last#"${last%%[0-9]*}"}
        builtin history -d "${last%%[!0-9]*}"
    fi
}

__termgate_forget
__termgate_install
if __termgate_can_answer; then
    # By way of a macro, since a function cannot be run straight from a history search.
    bind -m emacs '"\e[y": "\e[z"'
    bind -m emacs -x '"\e[z": __termgate_answer empty'
    bind -m vi-insert '"\e[y": "\e[z"'
    bind -m vi-insert -x '"\e[z": __termgate_answer empty'
    # Another key, since bash 4 keeps one function for each key, whatever the keymap.
    bind -m vi-command '"\e[y": "\e[w"'
    bind -m vi-command -x '"\e[w": __termgate_answer unsure'
    __termgate_register bash key
else
    __termgate_register bash blind
fi
