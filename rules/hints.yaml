# What to tell an agent after a command has failed, when the sandbox may be the cause and the kernel's own error would
# not say so. `matches` are written like the boundary's rules.

network:
  text: This sandbox has no network. The operator can allow hosts under workspace_permissions.network
    (see `agint-guard init --preset`).
  matches:
    - program: [curl, wget]
      unless_arguments: ["*localhost*", "*127.0.0.1*", "*0.0.0.0*", "*[::1]*"]
    - program: git
      subcommand: [clone, fetch, pull, push, ls-remote]
    - program: [npm, pnpm, yarn, bun, pip, pip3, uv, poetry, cargo, go, gem, bundle]
      subcommand: [install, i, ci, add, update, sync, get, fetch]
      unless_arguments: [--offline, --no-index]

# For a write to a path that no writable tree holds.
outside:
  text: Outside the workspace only /tmp and the private home can be written. Use a folder inside the workspace (for a
    worktree, `git worktree add .worktrees/NAME`), or the operator can run `agint-guard allow write FOLDER`.

# Its paths are those of hard_constraints.secrets.
secret:
  text: A secret of the host's cannot be changed or removed from the sandbox (bash-read-secret). If it is only a fixture,
    the operator can list it, or its directory, under hard_constraints.secrets.except.
  matches:
    - access: [write, remove]
