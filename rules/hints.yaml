# What to tell an agent after a command has failed, when the sandbox may be the cause and the kernel's own error would
# not say so. `matches` are written like the boundary's rules.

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
