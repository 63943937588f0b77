# shellcheck shell=bash
# Completes ethidx in bash. Commands and flags are read from --help, so they are always the binary's own.

_ethidx() {
  local current=$2 previous=$3 help commands flags words
  help=$("${1/#\~/$HOME}" --help 2>/dev/null) || return
  commands=$(sed -n '/^Commands:/,/^$/s/^  ethidx \([a-z]\+\).*/\1/p' <<<"$help")
  flags=$(grep -oE -- '--[a-z][a-z0-9-]*' <<<"$help")

  # The shell splits --flag=value at the sign.
  [[ $current == = ]] && current=
  [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}

  case $previous in
    --from | --to) words="latest finalized" ;;
    --head) words="latest safe finalized" ;;
    --verify) words="auto checked bloom receipts" ;;
    --tasks) words="events transactions" ;;
    --format) words="csv jsonl" ;;
    --log-level) words="debug info warning error" ;;
    --library | --fourbyte | --listen) words=off ;;
    signatures) words=import ;;
    *)
      if [[ $previous == import || $help =~ "$previous "([A-Z]+\|)?(FILE|FOLDER) ]]; then
        compopt -o default 2>/dev/null
        words=
      elif [[ $previous == --* && $help =~ "  $previous "[A-Z] ]]; then
        words=
      elif ((COMP_CWORD == 1)) && [[ $current != -* ]]; then
        words=$commands
      else
        words=$flags
      fi
      ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current" | sort -u)
}

complete -F _ethidx ethidx
