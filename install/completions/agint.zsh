# Load after compinit with: source <(agint-guard completion zsh)
_agint_guard() {
  local -a choices
  choices=(${(f)"$(agint-guard complete -- "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  compadd -a choices || _files
}
_agint_bash() {
  _alternative 'options:option:(-c -e -i -l -o -s -u -x --help --login --posix --version)' 'files:script:_files'
}
compdef _agint_guard agint-guard
compdef _agint_bash agint-bash
