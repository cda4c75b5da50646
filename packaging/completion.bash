# Bash completion for chaos. Every name comes from the command itself.
# shellcheck shell=bash

# _chaos_choices COMMAND SUBCOMMAND PREVIOUS_WORD CURRENT_WORD
_chaos_choices() {
    case $3 in
    --fault | --job | --scenario) "$1" list "${3#--}s" | cut -d' ' -f1 ;;
    --transport | --ucx | --launcher)
        "$1" run --help | awk -v option="$3" '$1 == option { gsub(/\|/, " ", $2); print $2 }'
        ;;
    --class | --expect | --format) "$1" reference "values-of-${3#--}" ;;
    list) echo faults points jobs scenarios ;;
    *) [[ $4 != -* ]] || "$1" "$2" --help | awk '/^  -/ { print $1 }' ;;
    esac 2>/dev/null
}

_chaos() {
    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} choices=''
    # Readline splits --fault=NAME at the equals sign.
    [ "$current" != = ] || current=''
    [ "$previous" != = ] || previous=${COMP_WORDS[COMP_CWORD - 2]}
    if ((COMP_CWORD == 1)); then
        choices=$("$1" --help | awk '/^  [a-z]/ { print $1 }')
    elif [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " != *" -- "* ]]; then
        choices=$(_chaos_choices "$1" "${COMP_WORDS[1]}" "$previous" "$current")
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current")
}

complete -o default -F _chaos chaos
