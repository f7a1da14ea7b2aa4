# What the notes need to know about programs. See docs/tools.md.

# These show what a directory holds, so one that the sandbox has only in part gives them a wrong answer.
listers: [ls, dir, vdir, tree, find, fd, fdfind, du, eza, exa, rg, grep, ag]

# These look for the process that holds a port.
port_finders: [lsof, fuser, ss, netstat]

# For these, a name that is not found gets a note even at exit 0. Others look names up in passing and do well without.
network_clients: [curl, wget, ssh, "git-remote-*", npm, npx, pnpm, yarn, bun, "pip*", uv, poetry, cargo, go, gem, bundle, mvn]

# Programs try these in passing, and do well without. They get a note only if the command names them.
optional_paths:
  ["*/__pycache__*", "*/fontconfig*", "*/dbus/*", "*/nscd/*", "/run/systemd/*", /dev/log, "/var/cache/*", "/tmp/.X11-unix/*"]
