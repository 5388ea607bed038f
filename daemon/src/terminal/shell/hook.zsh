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

# Safe to repeat, and needed again after anything resets the hook lists.
__termgate_install() {
    local code=$?
    emulate -L zsh
    typeset -ga precmd_functions preexec_functions
    precmd_functions=(__termgate_precmd ${precmd_functions:#__termgate_precmd})
    preexec_functions=(${preexec_functions:#__termgate_preexec} __termgate_preexec)
    return $code
}

# SIGURG is ignored by default, so asking a shell that has no hook does no harm.
TRAPURG() {
    emulate -L zsh
    __termgate_install
    if ! zle || [[ $CONTEXT != (start|cont) ]]; then
        __termgate_tell busy
    elif [[ -n $PREBUFFER$BUFFER ]]; then
        __termgate_tell typed
    elif [[ $KEYMAP != (main|emacs|viins) || $WIDGET == *(search|argument|quoted|named)* ]]; then
        # The line is empty, but keys would not be taken as text.
        __termgate_tell unsure
    else
        __termgate_tell empty
    fi
    return 0
}

__termgate_install
__termgate_tell signal
