# What agent clients and editors run from a project's files, outside any sandbox. Each path counts in any folder, since
# a client can be started in, or sent to, any of them. The boundary's host_executed adds paths and makes exceptions.

# Nothing in these may change. A directory stands for all that is in it.
files:
  Amazon Q: [.amazonq/mcp.json, .amazonq/default.json, .amazonq/cli-agents]
  Claude Code:
    [.claude/settings.json, .claude/settings.local.json, .claude/hooks, .claude/launch.json, .mcp.json,
     .claude/skills/*/.claude-plugin, .claude/skills/*/hooks/hooks.json, .claude/skills/*/.lsp.json]
  Cline: [.clinerules/hooks]
  Codex: [.codex]
  Continue: [.continue/mcpServers]
  Copilot CLI:
    [.github/hooks, .github/extensions, .github/mcp.json, .github/lsp.json, .github/copilot/settings.json,
     .github/copilot/settings.local.json]
  Cursor: [.cursor/mcp.json, .cursor/hooks.json, .cursor/hooks, .cursor/worktrees.json]
  dsh: [.dsh]
  Gemini CLI: [.gemini]
  JetBrains editors: [.idea/startup.xml, .idea/watcherTasks.xml]
  Kiro: [.kiro/settings/mcp.json, .kiro/hooks]
  opencode: [.opencode, opencode.json, opencode.jsonc]
  pi: [.pi/settings.json, .pi/mcp.json, .pi/extensions, .pi/npm, .pi/git]
  Qwen Code: [.qwen/settings.json, .qwen/.env, .qwen/hooks, .qwen/extensions, .qwen/sandbox.bashrc]
  Roo Code: [.roo/mcp.json]
  VS Code: [.vscode/mcp.json]
  Windsurf: [.windsurf/hooks.json]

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
      "(folderOpen|worktreeCreated|mcp|task\.allowAutomaticTasks|git\.path|chat\.hookFilesLocations|emeraldwalk\.runonsave|terminal\.integrated\.(env|profiles|automationProfile|shell|shellArgs)\.\w+|[\w.-]+\.(executablePath|overrideCommand|server\.path|alternateTools))"
  - paths: [.devcontainer.json, .devcontainer/devcontainer.json, .devcontainer/*/devcontainer.json]
    runs: '"initializeCommand"'
  - paths: [.zed/settings.json]
    runs: '"(binary|command)"'
  - paths: [.zed/tasks.json]
    runs: '"hooks"'

# The scripts that hooks and like settings name, in these files or in front matter, may not change either.
# The user's own files of these names count too, since their hooks run in the project.
commands:
  files:
    [.claude/settings.json, .claude/settings.local.json, .codex/hooks.json, .cursor/hooks.json, .gemini/settings.json,
     .qwen/settings.json, .windsurf/hooks.json, .github/hooks/*.json, .github/copilot/settings*.json]
  keys: [command, bash, apiKeyHelper, awsAuthRefresh, awsCredentialExport, otelHeadersHelper]
