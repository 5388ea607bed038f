# termgate's hook for fish. It does nothing unless the daemon has armed it by writing
# "NONCE MODE" to a file named after this shell's pid.

# The script for a command that cannot be typed.
set -g __tg $__termgate_dir/$fish_pid.run

# Tells any daemon, now or later, how this hook can be asked about its line.
function __termgate_register
    command sh -c 'umask 077; printf %s "$1" >"$0"' $__termgate_dir/$fish_pid.fish.hooked $argv 2>/dev/null
end

function __termgate_armed
    test -s $__termgate_dir/$fish_pid
    and read -g __termgate_nonce __termgate_mode <$__termgate_dir/$fish_pid
end

function __termgate_tell
    __termgate_armed
    and echo $argv >>$__termgate_dir/$fish_pid.$__termgate_nonce
end

function __termgate_preexec --on-event fish_preexec
    set -g __termgate_stage busy
    __termgate_armed
    and printf '\e]7713;begin\a' >/dev/tty
end

function __termgate_postexec --on-event fish_postexec
    set -l code $status
    set -g __termgate_stage drawing
    __termgate_armed; or return 0
    printf '' >$__termgate_dir/$fish_pid
    echo exit $code >>$__termgate_dir/$fish_pid.$__termgate_nonce
    printf '\e]7713;end;%s\a' $__termgate_nonce >/dev/tty
    # A terminal with no output stream must be read before the prompt is drawn.
    set -l waits 0
    while test $__termgate_mode = hold -a $waits -lt 100
        and test -e $__termgate_dir/$fish_pid.$__termgate_nonce
        command sleep 0.02
        set waits (math $waits + 1)
    end
end

function __termgate_read --on-event fish_read
    __termgate_tell reading
end

function __termgate_prompt --on-event fish_prompt
    # `read` has a prompt of its own.
    test "$__termgate_stage" = drawing
    and set -e __termgate_stage
end

# SIGURG is ignored by default, so asking a shell that has no hook does no harm.
function __termgate_answer --on-signal URG
    set -l line (commandline)
    if set -q __termgate_stage
        __termgate_tell $__termgate_stage
    else if status is-command-substitution
        # fish runs this handler between the commands of its prompt too.
        __termgate_tell drawing
    else if test -n "$line"; or commandline --paging-mode; or commandline --search-mode
        __termgate_armed; and test $__termgate_mode = quote
        and printf %s (string join \n -- $line | string collect) >>$__termgate_dir/$fish_pid.$__termgate_nonce.line
        if test (commandline --cursor) -lt (string length -- "$line")
            or commandline --paging-mode; or commandline --search-mode
            or string match -qr '(vi|hybrid)_key\S* (?!insert)' -- "$fish_key_bindings $fish_bind_mode"
            __termgate_tell midline
        else
            __termgate_tell typed
        end
    else
        # In vi's normal mode, text would be taken as commands.
        if string match -qr 'vi_key|hybrid_key' -- "$fish_key_bindings"
            set -g fish_bind_mode insert
        end
        __termgate_tell empty
    end
end

# Around a command that comes by file.
function __termgate_enter
    set -g __termgate_status $status
end

function __termgate_recall
    return $__termgate_status
end

# fish 3 shows a signal handler the line as it was before the last key. fish 4 drops unknown keys.
if string match -q '3.*' -- $version
    bind -M default \e\[y __termgate_answer
    bind -M insert \e\[y __termgate_answer
    __termgate_register key
else
    __termgate_register signal
end
