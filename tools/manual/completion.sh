# shellcheck shell=bash
# Completes pgc's commands, flags and their choices. Anything else is a file.

# usage: _pgc_words [COMMAND [FLAG]]
_pgc_words() {
    case ${1-}:${2-} in
    # @COMPLETIONS@
    esac
}

_pgc() {
    local command=${COMP_WORDS[1]} word=${COMP_WORDS[COMP_CWORD]}
    local flag=${COMP_WORDS[COMP_CWORD - 1]} words
    # The shell splits --flag=value in three.
    if [ "$word" = "=" ]; then
        word=
    elif [ "$flag" = "=" ]; then
        flag=${COMP_WORDS[COMP_CWORD - 2]}
    fi
    if [ "$COMP_CWORD" -eq 1 ]; then
        words=$(_pgc_words)
    elif [[ $word == -* ]]; then
        words=$(_pgc_words "$command")
    else
        words=$(_pgc_words "$command" "$flag")
    fi
    # shellcheck disable=SC2207 # they hold no spaces
    COMPREPLY=($(compgen -W "$words" -- "$word"))
}

complete -o default -F _pgc pgc
