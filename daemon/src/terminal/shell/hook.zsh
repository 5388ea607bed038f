__termgate_preexec() {
    emulate -L zsh
    __termgate_armed || return 0
    # zsh prints this before precmd runs, so the end mark has to travel in it.
    typeset -g __termgate_eol_mark=${PROMPT_EOL_MARK-%B%S%#%s%b}
    typeset -g PROMPT_EOL_MARK=$'%{\e]7713;end;'$__termgate_nonce$'\a%}'
    builtin print -n $'\e]7713;begin\a' >/dev/tty
}

__termgate_precmd() {
    local code=$?
    emulate -L zsh
    if [[ ${PROMPT_EOL_MARK-} == *']7713;'* ]]; then
        PROMPT_EOL_MARK=$__termgate_eol_mark
    fi
    __termgate_finish $code
}

__termgate_history() {
    [[ $1 != ' { . "$__tg"; }'* ]]
}

# __termgate_history has already kept the line out.
__termgate_forget() { :; }

# Safe to repeat, and needed again after anything resets the hook lists.
__termgate_install() {
    local code=$?
    emulate -L zsh
    typeset -ga precmd_functions preexec_functions zshaddhistory_functions
    zshaddhistory_functions=(${zshaddhistory_functions:#__termgate_history} __termgate_history)
    precmd_functions=(__termgate_precmd ${precmd_functions:#__termgate_precmd})
    preexec_functions=(${preexec_functions:#__termgate_preexec} __termgate_preexec)
    return $code
}

__termgate_takes_text() {
    # KEYS holds an Escape or a Ctrl-X that is waiting for the rest of its sequence.
    [[ -z $KEYS && $KEYMAP == (main|emacs|viins) && $WIDGET != *(search|argument|quoted|named)* ]]
}

# SIGURG is ignored by default, so asking a shell that has no hook does no harm.
TRAPURG() {
    emulate -L zsh
    __termgate_install
    if ! zle || [[ $CONTEXT != (start|cont) ]]; then
        __termgate_tell busy
    elif (( PENDING + KEYS_QUEUED_COUNT )); then
        __termgate_tell drawing
    elif [[ -n $PREBUFFER$BUFFER ]]; then
        __termgate_quote "$PREBUFFER$BUFFER"
        if [[ -z $RBUFFER ]] && __termgate_takes_text; then
            __termgate_tell typed
        else
            __termgate_tell midline
        fi
    elif ! __termgate_takes_text; then
        __termgate_tell unsure
    else
        __termgate_tell empty
    fi
    return 0
}

__termgate_install
__termgate_register zsh signal
