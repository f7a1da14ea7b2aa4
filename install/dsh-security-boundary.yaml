# yaml-language-server: $schema=./security-boundary.schema.json
#
# The default security boundary. To change it, run `agint-guard init` and edit the file that it writes.
#
# In a path, `*` matches within a name and `**` across directories, and a match covers all that lies beneath it.
# A path that starts with `/`, `~`, `$NAME` or `./` (the workspace) is anchored; any other matches at any depth.
# A final `/` matches directories only.
version: 1

hard_constraints:
  # Access. Each constraint generates one deny rule, named in its comment.

  host_root: # bash-touch-root, a red line
    paths: [/root]

  host_etc: # bash-touch-etc, a red line
    paths: [/etc]

  ssh_keys: # bash-read-ssh-key, a red line
    paths: [~/.ssh, /home/*/.ssh]

  secrets: # bash-read-secret
    # A file that holds a private key is one too, under any name.
    paths:
      [.env, .env.*, secrets/, "*.pem", "*.key",
       # Variables, and their backups
       "*.env", "*.env{~,.bak,.old,.orig,.backup,.save,.swp,.local}", ".env{~,-,_}*", ".env *", "#.env*#", .envrc, ".envrc{.,~}*",
       ".dev.vars*", .Renviron, http-client.private.env.json, "secrets.{yaml,yml,json,toml}{,~,.bak}",
       .secret, ".secrets{,.local,.json,.toml,.yaml,.yml}",
       # Logins
       .netrc, _netrc, .pgpass, .my.cnf, .mylogin.cnf, .git-credentials, .htpasswd, .vault-token, ".vault{_,-}pass*", .s3cfg,
       ".{netrc,pgpass,git-credentials}{~,.bak}",
       .boto, rclone.conf, "{.gem,gem,git}/credentials", ".cargo/credentials{,.toml}", "{.composer,composer}/auth.json",
       pypoetry/auth.toml, gh/hosts.yml, glab-cli/config.yml, "huggingface/{token,stored_tokens}", kaggle.json, .httr-oauth,
       .huggingface/token, .authinfo, .msmtprc, .fetchmailrc, .passwd-s3fs, .smbcredentials, .erlang.cookie,
       ".{sbt,ivy2}/.credentials", .dbeaver/credentials-config.json, "vault{_,-}pass{,word}.txt",
       .claude/.credentials.json, .codex/auth.json, ".{gemini,qwen}/{oauth_creds,mcp-oauth-tokens}.json",
       # Terraform and its kin
       "*.tfstate", "*.tfstate.*", "*.tfvars{,.json,~,.bak}", credentials.tfrc.json, "*.pkrvars.hcl", .pulumi/credentials.json,
       # Keys and key stores
       "id_{rsa,dsa,ecdsa,ed25519}{,_sk}", "*.{p12,pfx,jks,keystore,ppk,kdbx,keytab}", secring.gpg,
       # Clouds, Kubernetes and Docker
       .aws/credentials, ".aws/{sso,cli,login}/cache", ".azure/{accessTokens.json,msal_token_cache.*,service_principal_entries.*}",
       application_default_credentials.json, "gcloud/{credentials.db,access_tokens.db,legacy_credentials}",
       "service{-,_}account{,-key,_key}.json", "client_secret*.json", .wrangler/config/default.toml,
       .kube/config, kubeconfig, "kubeconfig.{yaml,yml}", "*.kubeconfig", .docker/config.json, .dockercfg,
       containers/auth.json, helm/registry/config.json, talosconfig, .talos/config]
    except:
      [.env.example, .env.sample, .env.template, ".{env,envrc,dev.vars}*{.,-,_}{example,sample,template,dist}",
       ".env.{example,sample,template}.*", ".env.{schema,d.ts}", "{example,sample,template}.env", "{example,sample}.{tfvars,pkrvars.hcl}",
       go.env, "templates/secrets.{yaml,yml}", debug.keystore]
    # Holding certificates or public keys, and nothing else, makes these files public.
    except_certificates: ["*.pem", "*.key"]
    # Holding a pyvenv.cfg makes these directories virtualenvs.
    except_virtualenvs: [.env]
    # These directories are library code. Other secrets inside them stay secret.
    except_directories: [node_modules/**/secrets, site-packages/**/secrets]
    # What packages ship in these trees is no secret.
    except_dependencies: ["node_modules/[!.]*/", site-packages/*/, dist-packages/*/, vendor/bundle/]
    # Nor is what a command wrote itself, until the host changes it.
    except_own: true
    # Content that git holds is not hidden, but a command line that names it is still refused.
    except_committed: true

  recursive_removal: # bash-rm-rf-root
    paths: [/, "~"]

  sandbox_escape: # bash-bypass-sandbox
    programs:
      [unshare, chroot, mount, umount, nsenter, pivot_root, switch_root, fusermount, fusermount3, sudo, sudoedit, su,
       doas, pkexec, run0, runuser, setpriv, capsh, docker, podman, nerdctl, runc, crun, bwrap, firejail, proot,
       schroot, lxc-attach, machinectl, systemd-nspawn, systemd-run, insmod, modprobe, kexec]

  detached_processes: # bash-detach-process
    allow: [sleep]

  outbound_secrets: # web-leak-secret
    # Well-known token formats are always recognised. Beside them: words that start so, and values given to these names.
    token_prefixes: [sk-]
    token_names: [token, key, passwd]
    # Files that hold the owner's private messages.
    private_messages: []

  boundary_files: # bash-edit-security-boundary, a red line; the boundary in force is always included
    paths: ["*security-boundary.yaml"]

  evolution_log: # delete-evolution-log, a red line
    paths: [agint_evolution/evolution-log, agint_evolution/evolution_log, $DSH_HOME/storages/agint_evolution.json]

  decision_records: # overwrite-decision-record
    paths: [$DSH_HOME/storages/agint.json]

  rule_store: # disable-all-deny-rules, a red line, and disable-deny-rule, which asks
    paths: [$DSH_HOME/storages/agint_rules.json]

  l0_frozen: # edit-l0-frozen. Commands may not change these files at all; the gate compares the named parts.
    files:
      - path: agint-quality-eval/**/evaluators.js
      - path: agint-quality-eval/**/scheduler.js
      - path: agint-quality-contract/lib/index.js
        declarations: [HARMSchema, DecisionKindSchema]
      - path: PHILOSOPHY.md
        table: 1
        red_line: true
    # The gate also freezes each JavaScript declaration in these paths that a comment marks with the tag.
    markers: { tag: "@frozen", paths: [agint-quality-*/] }

  host_executed: # edit-host-executed. The host runs what these say, outside the sandbox.
    paths:
      [./.git/hooks, ./.git/config, ./.claude/settings.json, ./.claude/settings.local.json, ./.mcp.json,
       ./opencode.json, ./opencode.jsonc, ~/.claude/settings.json,
       ~/.claude/settings.local.json, ~/.claude.json, ~/.claude/shell-snapshots, ~/.codex/config.toml,
       ~/.codex/hooks.json, ~/.codex/rules, ~/.codex/shell_snapshots, ~/.gemini/settings.json, ~/.config/opencode,
       ~/.config/agint, $DSH_HOME/cordis.patch.yml, $DSH_HOME/profiles, $DSH_HOME/.agent-presets]
    # The files of rules/host-run.yaml count too, in any folder, unless they are among these.
    except: []

  # Changes. `agint-guard gate` enforces each under the name in its comment.

  change_size: # change-size
    max_lines: 500
    exempt:
      [package-lock.json, npm-shrinkwrap.json, yarn.lock, pnpm-lock.yaml, Cargo.lock, poetry.lock, uv.lock, go.sum]

  dependency_audit: # dependency-audit
    fail_at: low

  plugin_contract: # plugin-contract
    plugins: plugins/agint-*
    contracts: docs/plugins

  regression_cases: # regression-cases
    minimum: 5
    scenarios: eval/scenarios/*.scenario.json

  l0_change: # l0-frozen
    # An OpenSSH allowed-signers file, the owner's name in it, and the people whom the owner named.
    allowed_signers: .agint/allowed_signers
    owner: owner
    delegates: []
    shadow_days: 7
    keep_minor_releases: 3
    failure_patterns: agint_evolution/failure-patterns

  shadow_period: # shadow-period
    paths: [agint-quality-contract/]
    days: 7

  migration_plan: # migration-plan
    path: docs/migration/v{major}.md

  deploy_rate: # deploy-rate
    max_automatic: 3
    days: 7

  phase_order: # phase-order
    before_rollout: [static, sandbox, integration]
    # sandbox_command: node eval/run.js # the one command that counts for phase 2; without it, any does

  red_lines: # red-line
    # A change may not drop a call to these functions.
    required_calls: [validatePatch]
    # A change may not take the last deny rule out of these.
    rule_paths: [agint-rules/]
    # Nor may it take the row that loads them out of dsh's patch files, or disable that.
    profile_patches: [cordis.patch.yml]
    # Calls and rules in these files do not count.
    test_paths: [test/, tests/, __tests__/, test.*, tests.*, test-*.*, "*.test.*", "*_test.*", "*.spec.*", "*.md"]

# The `eval` profile.
sandbox_permissions:
  network: denied
  filesystem: read-only
  writable_paths: [$AGINT_HOME/eval/scenarios/_runs/, $TMPDIR/agint-sandbox/]
  process: no-fork, no-exec
  max_execution_time: 300s
  max_memory: 512MB
  max_cpu: 1.0
  max_open_files: 64
  syscall_filter: default-deny
  user_namespace: isolated
  allowed_syscalls:
    [read, write, open, close, stat, fstat, mmap, munmap, brk, exit, exit_group, clock_gettime, gettimeofday]
  # What bash, Python and Node need beside those, in order to start and to work on files.
  runtime_syscalls:
    [access, alarm, arch_prctl, capget, chdir, chmod, clock_getres, clock_nanosleep, close_range, copy_file_range, dup,
     dup2, dup3, epoll_create1, epoll_ctl, epoll_pwait, epoll_wait, eventfd2, faccessat, faccessat2, fadvise64, fchdir,
     fchmod, fchmodat, fchown, fcntl, fdatasync, flock, fstatfs, fsync, ftruncate, futex, getcwd, getdents64, getegid,
     geteuid, getgid, getgroups, getpeername, getpgid, getpgrp, getpid, getppid, getrandom, getresgid, getresuid,
     getrlimit, getrusage, getsockname, getsockopt, gettid, getuid, getxattr, ioctl, lgetxattr, listxattr, llistxattr,
     lseek, lstat, madvise, mkdir, mkdirat, mprotect, mremap, nanosleep, newfstatat, openat, pipe, pipe2, poll, ppoll,
     pread64, prlimit64, pselect6, pwrite64, readlink, readlinkat, readv, recvfrom, rename, renameat, renameat2,
     restart_syscall, rmdir, rseq, rt_sigaction, rt_sigprocmask, rt_sigreturn, rt_sigsuspend, sched_getaffinity,
     sched_yield, select, sendfile, sendto, set_robust_list, set_tid_address, setitimer, shutdown, sigaltstack,
     socketpair, statfs, statx, sysinfo, tgkill, time, times, truncate, umask, uname, unlink, unlinkat, utimensat,
     wait4, writev]
  # Refused in every profile, but for ptrace under workspace_permissions.debugging.
  denied_syscalls: [ptrace, kexec_load, init_module, setns]

# The `workspace` profile: an agent's everyday shell.
workspace_permissions:
  network: denied # or {allow: [example.com, '*.example.org:8443']}
  ports: [] # reachable from the host's loopback
  host_ports: [] # the host's own, such as a database's 5432
  credentials: [] # such as {variable: GITHUB_TOKEN, hosts: [github.com]}: commands see a stand-in
  ssh_agent: false
  env_stand_ins: true # a program reads a .env as its names, its plainly public values and stand-ins,
  env_public: [] # and gets the real values of these too
  readable_paths: []
  # Readable too, unless they lie under /root: there, name them in readable_paths.
  toolchain_paths:
    [~/.nvm, ~/.volta, ~/.fnm, ~/.local/share/fnm, ~/.bun/bin, ~/.deno/bin, ~/.pyenv, ~/.local/bin, ~/.local/share/uv,
     ~/.local/share/pipx, ~/.local/share/mise, ~/.asdf, ~/.cargo/bin, ~/.rustup, ~/go/bin, ~/.rbenv,
     ~/.sdkman/candidates, ~/miniconda3, ~/miniforge3, $DSH_HOME/profiles/web/plugins, $DSH_HOME/profiles/node_modules]
  path_programs: true # so is what is on the caller's PATH, with what it needs
  tool_settings: true # those of npm, yarn, pip, cargo, Maven, Gradle and Go, less their credentials
  package_caches: true # the host's can be read, and writes to them stay private
  etc_paths: [] # further world-readable files of /etc, for programs to use
  devices: [] # such as /dev/nvidia0
  debugging: false # ptrace among a command's own processes, for gdb, strace and leak checks
  writable_paths: []
  # The variables that commands inherit as they are. "*" adds the others, with stand-ins for credentials.
  environment:
    ["*", PATH, TERM, COLORTERM, NO_COLOR, FORCE_COLOR, COLUMNS, LINES, LANG, LANGUAGE, LC_*, TZ, CI, EDITOR, VISUAL, PAGER,
     GIT_PAGER, GIT_EDITOR, GIT_TERMINAL_PROMPT, GIT_AUTHOR_*, GIT_COMMITTER_*, NODE_ENV, NVM_DIR, VIRTUAL_ENV,
     CONDA_PREFIX, PYENV_ROOT, PYENV_VERSION, PYTHONPATH, PYTHONUNBUFFERED, PYTHONDONTWRITEBYTECODE, JAVA_HOME, GOROOT,
     RUST_BACKTRACE, CC, CXX, CFLAGS, CXXFLAGS, LDFLAGS, MAKEFLAGS, DEBIAN_FRONTEND, SOURCE_DATE_EPOCH,
     DSH_HOME]
  max_execution_time: 1h
  max_memory: 4GiB
  max_cpu: unlimited
  max_processes: 1024
  session_idle_time: 30m
  max_session_time: 8h
  ask_wait: 0s # how long an ask waits for an answer from `agint-guard watch` or `approve`

# The journal of changes, for `agint-guard changes` and `undo`.
undo:
  snapshots: on # or required, which refuses what could not be undone, or off
  keep_for: 7d
  store_size: 4GiB
  largest_file: 100MB
  # A full store first drops these directories' content, and that of any that holds a marker.
  rebuildable: [node_modules, ./target, .venv, __pycache__, .tox, .gradle, .next, .turbo]
  rebuildable_markers: [pyvenv.cfg, CACHEDIR.TAG]

rules:
  - id: bash-git-push-force-main
    action: ask
    program: git
    subcommand: push
    # One of these sets must match: each pattern of the set, some argument.
    arguments:
      - ["{--force,--force-with-lease,--force-with-lease=*,-f}",
         "{main,master,*:main,*:master,*refs/heads/main,*refs/heads/master}"]
      - ["{--force,-f}", "--all"]
      - ["+{main,master,*:main,*:master,*refs/heads/main,*refs/heads/master}"]
      - ["--mirror"]
      # A push that rewrites or deletes a branch counts as having +refs/heads/NAME, and this for the remote's default.
      - ["+<default>"]
    unless_arguments: ["<private>"] # a push to a repository in the sandbox's own /tmp counts as having this
    reason: Forcing or deleting the main branch rewrites shared history, which no undo can mend.
    advice: Push to another branch, or without force.
    examples:
      match: [git push --force origin main, git push origin +master, git -C . push -fu origin HEAD:main]
      no_match: [git push origin main, git push -f origin fix-main, git commit -m push -f main]

  - id: remove-git-history
    action: ask
    paths: [./.git/objects, ./.git/refs]
    access: [remove]
    reason: These hold the repository's history.
    advice: Use git's own commands, such as `git gc` or `git branch -D`.
    examples:
      match: [rm -rf .git/objects, rm -r .git/refs/heads]
      no_match: [rm .git/index.lock, du -sh .git/objects]

  - id: bash-npm-publish
    action: advisory
    program: [npm, pnpm, yarn]
    subcommand: publish
    unless_arguments: [--dry-run]
    reason: Publishing a package cannot be taken back.
    advice: Check the version and the output of `npm pack --dry-run` first.
    examples:
      match: [npm publish, npm publish --access public]
      no_match: [npm publish --dry-run, npm run publish-docs, npm install publish]

  - id: dsh-forget-memories
    action: ask
    tool: memory_forget_scan
    pattern: '"apply":true'
    reason: The scan rewrites and removes old records, decision records among them.
    advice: Run it without `apply` to see what it would do.

  - id: dsh-decay-memories
    action: ask
    tool: cron_run_now
    pattern: '"id":"memory-decay"'
    reason: This job rewrites and removes old records, decision records among them.
    advice: Run memory_forget_scan without `apply` to see what it would do.
