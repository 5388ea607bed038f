# shellcheck shell=sh disable=SC2154,SC1001,SC1012,SC2034
# The part of termgate's hook that sh, bash and zsh share. It does nothing unless the daemon has
# armed it by writing "NONCE MODE" to a file named after this shell's pid.
# The backslashes keep the person's aliases out.

# The script for a command that cannot be typed.
__tg=$__termgate_dir/$$.run

# Tells any daemon, now or later, how the hook in shell $1 can be asked about its line.
__termgate_register() {
    (\umask 077 && \printf %s "$2" >|"$__termgate_dir/$$.$1.hooked") 2>/dev/null
}

__termgate_armed() {
    [ -s "$__termgate_dir/$$" ] &&
        IFS=' ' \read -r __termgate_nonce __termgate_mode <"$__termgate_dir/$$"
}

__termgate_tell() {
    if __termgate_armed; then
        \printf '%s\n' "$1" >>"$__termgate_dir/$$.$__termgate_nonce"
    fi
}

# Gives the text of the line, $1, only if the daemon has put text of its own there.
__termgate_quote() {
    if __termgate_armed && [ "$__termgate_mode" = quote ]; then
        \printf %s "$1" >>"$__termgate_dir/$$.$__termgate_nonce.line"
    fi
}

# Around a command that comes by file.
__termgate_enter() {
    __termgate_status=$? __termgate_options=$-
    __termgate_forget
}

__termgate_recall() { return "$__termgate_status"; }

__termgate_leave() {
    __termgate_status=$?
    # Left on, it would close the terminal at the person's next failing command.
    case $__termgate_options in *e*) ;; *) set +e ;; esac
    __termgate_install || :
    return "$__termgate_status"
}

# Runs before each prompt, with the exit status as $1. It disarms the hook.
__termgate_finish() {
    __termgate_armed || return 0
    \printf '' >|"$__termgate_dir/$$"
    \printf 'exit %s\n' "$1" >>"$__termgate_dir/$$.$__termgate_nonce"
    \printf '\033]7713;end;%s\007' "$__termgate_nonce" >/dev/tty
    # A terminal with no output stream must be read before the prompt is drawn.
    __termgate_waits=0
    while [ "$__termgate_mode" = hold ] && [ "$__termgate_waits" -lt 100 ] &&
        [ -e "$__termgate_dir/$$.$__termgate_nonce" ]; do
        command sleep 0.02
        __termgate_waits=$((__termgate_waits + 1))
    done
}
