# What agent clients and editors run from a project's files, outside any sandbox. Each path counts in any folder, since
# a client can be started in, or sent to, any of them. The boundary's host_executed adds paths and makes exceptions.

# Nothing in these may change. A directory stands for all that is in it.
files:
  Claude Code:
    [.claude/settings.json, .claude/settings.local.json, .claude/hooks, .claude/launch.json, .mcp.json,
     .claude/skills/*/.claude-plugin, .claude/skills/*/hooks/hooks.json, .claude/skills/*/.lsp.json]
  Codex: [.codex]
  Copilot CLI:
    [.github/hooks, .github/extensions, .github/mcp.json, .github/lsp.json, .github/copilot/settings.json,
     .github/copilot/settings.local.json]
  Cursor: [.cursor/mcp.json, .cursor/hooks.json, .cursor/hooks]
  dsh: [.dsh]
  Gemini CLI: [.gemini]
  JetBrains editors: [.idea/startup.xml, .idea/watcherTasks.xml]
  opencode: [.opencode, opencode.json, opencode.jsonc]
  pi: [.pi/settings.json, .pi/mcp.json, .pi/extensions, .pi/npm, .pi/git]
  Qwen Code: [.qwen/settings.json, .qwen/.env, .qwen/hooks, .qwen/extensions, .qwen/sandbox.bashrc]
  VS Code: [.vscode/mcp.json]

# Gemini CLI keeps the model's plans and notes in its own folder.
except: [.gemini/tmp/*/*/plans, .gemini/tmp/*/memory]

# Markdown files beneath these folders are prose, but for these keys of their front matter.
front_matter:
  keys: [hooks, mcpServers, mcp-servers, mcp_servers]
  folders:
    SKILL.md: [.claude/skills, .agents/skills, .github/skills, .qwen/skills]
    "*.md": [.claude/agents, .claude/commands, .github/agents, .qwen/agents]

# These JSON files are ordinary, unless the regular expression finds a setting in them that starts a program unasked.
settings:
  - paths: [.vscode/tasks.json, .vscode/settings.json, "*.code-workspace"]
    runs: >-
      "(folderOpen|worktreeCreated|mcp|task\.allowAutomaticTasks|git\.path|chat\.hookFilesLocations|emeraldwalk\.runonsave|terminal\.integrated\.(env|profiles|automationProfile|shell|shellArgs)\.\w+|[\w.-]+\.(executablePath|overrideCommand))"
  - paths: [.devcontainer.json, .devcontainer/devcontainer.json, .devcontainer/*/devcontainer.json]
    runs: '"initializeCommand"'
  - paths: [.zed/settings.json]
    runs: '"(binary|command)"'

# Installers unpack whole packages here and fail if a file is missing, so what they bring is held back only afterwards.
package_folders: [node_modules, site-packages, dist-packages, vendor]
