# shellcheck shell=bash
# bash completion for ranktop. The program itself says what fits, or exits 1 where a file name does.

_ranktop() {
    local line=${COMP_LINE:0:COMP_POINT} words choices choice kept
    read -ra words <<<"$line"
    [[ $line != *[[:space:]] ]] || words+=("")
    COMPREPLY=()
    if ! choices=$("${words[0]/#\~/$HOME}" complete -- "${words[@]:1}" 2>/dev/null); then
        compopt -o default
        return
    fi
    kept=${words[-1]%"$2"} # bash replaces only what follows a ':' or '='
    while IFS=$'\t' read -r choice _; do
        [[ -z $choice ]] || COMPREPLY+=("$(printf %q "${choice#"$kept"}")")
    done <<<"$choices"
}

complete -F _ranktop ranktop
