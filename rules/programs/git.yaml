# The other end of a push or fetch, for a repository on this machine.
git-receive-pack: { operands: write }
git-upload-pack: { operands: read }
git:
  options: { text: --namespace, setting: -c, directory: -C, name: --git-dir --work-tree }
  settings:
    script: >-
      alias.*=! pager.* core.pager core.editor core.sshCommand core.fsmonitor core.askPass sequence.editor diff.external
      gpg.program credential.helper=! *.textconv *.cmd filter.*.clean filter.*.smudge filter.*.process
    read: include.path core.excludesFile core.attributesFile commit.template
  variables:
    script: GIT_PAGER GIT_EDITOR GIT_SEQUENCE_EDITOR GIT_SSH GIT_SSH_COMMAND GIT_EXTERNAL_DIFF GIT_ASKPASS PAGER EDITOR VISUAL
    read: GIT_CONFIG_GLOBAL GIT_CONFIG_SYSTEM
  operands: package
  subcommands:
    status ls-files ls-tree check-attr clean reset update-index sparse-checkout:
      options: { text: -e -x --exclude --format, read: -X --exclude-from }
      operands: name
    check-ignore branch switch rev-parse rev-list describe remote symbolic-ref show-ref for-each-ref reflog help:
      { options: {}, operands: text }
    fetch pull ls-remote: &transfer
      options: { text: -o --push-option --repo --depth, script: --upload-pack --receive-pack --exec }
      leading: [url]
      operands: text
    push: { <<: *transfer, handler: push }
    clone:
      options: { text: -b -o -j --branch --origin --depth --filter, setting: -c --config, script: -u --upload-pack }
      leading: [url]
      operands: write
    init: { options: { text: -b --initial-branch }, operands: write }
    config: { options: { read: -f --file }, operands: text }
    commit:
      options: { text: -m -C -c --message --author --date --trailer --fixup --squash, read: -F -t --file --template }
      operands: read
    tag merge notes revert cherry-pick: { options: { text: -m -s -X --message, read: -F --file }, operands: text }
    stash: { options: { text: -m --message }, operands: text, subcommands: { push: { operands: write } } }
    rebase: { options: { text: -s -X --onto, script: -x --exec }, operands: text }
    filter-branch:
      options: { script: --tree-filter --index-filter --msg-filter --env-filter --commit-filter --parent-filter }
      operands: text
    difftool: { options: { text: -t --tool, script: -x --extcmd }, operands: revision }
    bisect: { subcommands: { run: { operands: command } } }
    submodule: { subcommands: { foreach: { operands: script, ordered: true } } }
    add stage hash-object am: { options: {}, operands: revision, when: { -n --dry-run: { operands: name } } }
    apply: { options: { text: -p --exclude --include --directory }, operands: read }
    show diff blame annotate cat-file format-patch archive:
      options: &history
        text: -S -G -L -n -I --grep --author --committer --since --until --format --pretty --date --prefix
        write: -o --output
      operands: revision
      when: { --stat --name-only --name-status --numstat --quiet: { operands: name } }
    log shortlog whatchanged:
      options: *history
      operands: name
      when: { -p -u --patch: { operands: revision } }
    grep:
      options: { text: -e -A -B -C -m --max-depth, read: -f }
      leading: [text]
      operands: revision
      when: { -e -f: { leading: [] } }
    rm:
      operands: remove
      when: { -r: { recursive: true }, --cached -n --dry-run: { operands: name } }
    worktree: { subcommands: { add: { options: { text: -b -B --reason }, leading: [write], operands: text } } }
    mv: { operands: move, last: destination }
    checkout:
      options: { text: -b -B --orphan }
      operands: write
    restore:
      options: { text: -s --source }
      operands: write
      when: { -S --staged: { operands: name }, -W --worktree: { operands: write } }
