# Load with: source <(agint-guard completion bash)
_agint_guard() {
  mapfile -t COMPREPLY < <(agint-guard complete -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _agint_guard agint-guard
complete -o default -W '-c -e -i -l -o -s -u -x --help --login --posix --version' agint-bash
