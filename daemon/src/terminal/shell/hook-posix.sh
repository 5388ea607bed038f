# shellcheck shell=sh disable=SC2016
# Plain sh has no hooks, but it expands PS1 before each prompt.

# Plain sh cannot take a line out of its history.
__termgate_forget() { :; }

__termgate_install() {
    set -- "$?"
    case ${PS1-} in
    *__termgate_finish*) ;;
    *) PS1='$(__termgate_finish "$?")'${PS1-} ;;
    esac
    return "$1"
}

__termgate_install
__termgate_register sh blind
