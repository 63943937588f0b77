# shellcheck shell=bash
# Completes ethidx in bash. The binary answers from its table of options, so nothing here names one.

_ethidx() {
  local current=$2 words
  words=$("${1/#\~/$HOME}" __complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null) || return
  # The shell splits --flag=value at the sign.
  [[ $current == = ]] && current=
  if [[ $words == :path ]]; then
    compopt -o default 2>/dev/null
    words=
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current" | sort -u)
}

complete -F _ethidx ethidx
