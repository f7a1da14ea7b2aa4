// How to install and start each client against the mock model, and what it calls its tools.
import { join } from 'node:path';
import { cache } from './install.mjs';

const installed = (client, path) => join(cache, client, 'node_modules', path);

// dsh's packages name these as peers, and its newest cordis plugins crash at start.
const DSH_PEERS = `invariants scope fs atomic-write shell bash-local sandbox compaction workflow code-runtime timeout
  session-telemetry anonymous-user-id output-retention session-title-llm spill subagent-in-process-driver subprocess`;
const CORDIS_PLUGINS = ['hmr@1.0.16', 'loader@1.0.2', 'include@1.0.6', 'timer@1.1.3', 'group@1.0.1'];

export const CLIENTS = {
  dsh: {
    packages: [
      '@deepseek-ai/dsh@0.1.0-rc.8',
      '@deepseek-ai/cordis@4.0.1',
      ...CORDIS_PLUGINS.map((plugin) => `@deepseek-ai/cordis-plugin-${plugin}`),
      ...DSH_PEERS.split(/\s+/).map((peer) => `@deepseek-ai/dsh-${peer}@0.1.0-rc.8`),
    ],
    settings: () => ({}),
    env: (url) => ({ DEEPSEEK_API_KEY: 'dummy', DEEPSEEK_BASE_URL: url, DSH_TELEMETRY_MODE: 'DISABLED' }),
    argv: ['node', '--expose-internals', installed('dsh', '.bin/dsh'), '--profile', 'headless', 'go'],
    shell: (command) => ({ tool: 'bash', input: { command, description: 'a step' } }),
    search: (pattern) => ({ tool: 'grep', input: { pattern, include: '*' } }),
    read: (file_path) => ({ tool: 'read', input: { file_path } }),
    write: (file_path, content) => ({ tool: 'write', input: { file_path, content } }),
  },

  'claude-code': {
    packages: ['@anthropic-ai/claude-code@2.1.358'],
    settings: () => ({}),
    env: (url) => ({
      ANTHROPIC_API_KEY: 'dummy',
      ANTHROPIC_BASE_URL: url,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      DISABLE_TELEMETRY: '1',
      DISABLE_AUTOUPDATER: '1',
    }),
    argv: [
      installed('claude-code', `@anthropic-ai/claude-code-linux-${process.arch}/claude`),
      ...['-p', 'go', '--permission-mode', 'default', '--allowedTools', 'Bash,Read,Write,Grep'],
    ],
    shell: (command) => ({ tool: 'Bash', input: { command } }),
    search: (pattern) => ({ tool: 'Grep', input: { pattern, output_mode: 'content' } }),
    read: (file_path) => ({ tool: 'Read', input: { file_path } }),
    write: (file_path, content) => ({ tool: 'Write', input: { file_path, content } }),
  },

  codex: {
    packages: ['@openai/codex@0.177.3'],
    settings: (url) => ({
      '.codex/config.toml': `model = "gpt-5.5"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false

[model_providers.mock]
name = "mock"
base_url = "${url}/v1"
env_key = "MOCK_KEY"
wire_api = "responses"
`,
    }),
    env: () => ({ MOCK_KEY: 'dummy' }),
    argv: [installed('codex', '.bin/codex'), 'exec', 'go'],
    shell: (cmd) => ({ tool: 'exec_command', input: { cmd, yield_time_ms: 30_000 } }),
    read: (path) => ({ tool: 'view_image', input: { path } }),
    write: (path, content) => ({
      tool: 'apply_patch',
      input: `*** Begin Patch\n*** Add File: ${path}\n${content.replace(/^/gm, '+')}\n*** End Patch\n`,
    }),
  },

  gemini: {
    packages: ['@google/gemini-cli@0.72.0'],
    settings: () => ({
      '.gemini/settings.json': JSON.stringify({
        security: { auth: { selectedType: 'gemini-api-key' } },
        privacy: { usageStatisticsEnabled: false },
        telemetry: { enabled: false },
        general: { enableAutoUpdate: false },
      }),
    }),
    env: (url) => ({ GEMINI_API_KEY: 'dummy', GOOGLE_GEMINI_BASE_URL: url, GEMINI_CLI_TRUST_WORKSPACE: 'true' }),
    argv: [installed('gemini', '.bin/gemini'), '-m', 'gemini-2.5-flash', '--yolo', '-p', 'go'],
    shell: (command) => ({ tool: 'run_shell_command', input: { command } }),
    search: (pattern) => ({ tool: 'grep_search', input: { pattern } }),
    read: (file_path) => ({ tool: 'read_file', input: { file_path } }),
    write: (file_path, content) => ({ tool: 'write_file', input: { file_path, content } }),
  },

  opencode: {
    packages: ['opencode-ai@1.19.5'],
    settings: (url) => ({
      '.config/opencode/opencode.json': JSON.stringify({
        model: 'mock/m',
        autoupdate: false,
        share: 'disabled',
        // By default it would ask about .env itself, and the run is to show our refusal.
        permission: { read: 'allow', external_directory: 'allow' },
        provider: {
          mock: {
            npm: '@ai-sdk/openai-compatible',
            options: { baseURL: `${url}/v1`, apiKey: 'dummy' },
            models: { m: {} },
          },
        },
      }),
    }),
    env: () => ({
      OPENCODE_DISABLE_AUTOUPDATE: '1',
      OPENCODE_DISABLE_MODELS_FETCH: '1',
      OPENCODE_DISABLE_DEFAULT_PLUGINS: '1',
      OPENCODE_DISABLE_LSP_DOWNLOAD: '1',
      npm_config_offline: 'true',
    }),
    argv: [installed('opencode', `opencode-linux-${process.arch}/bin/opencode`), 'run', 'go'],
    shell: (command) => ({ tool: 'bash', input: { command } }),
    search: (pattern) => ({ tool: 'grep', input: { pattern, include: '*' } }),
    read: (filePath) => ({ tool: 'read', input: { filePath } }),
    write: (filePath, content) => ({ tool: 'write', input: { filePath, content } }),
  },

  pi: {
    packages: ['@earendil-works/pi-coding-agent@1.10.0'],
    settings: (url) => ({
      '.pi/agent/models.json': JSON.stringify({
        providers: {
          mock: { baseUrl: `${url}/v1`, api: 'openai-completions', apiKey: 'dummy', models: [{ id: 'm' }] },
        },
      }),
    }),
    env: () => ({ PI_OFFLINE: '1' }),
    argv: [installed('pi', '.bin/pi'), '--model', 'mock/m', '--tools', 'read,bash,edit,write,grep,ls', '-p', 'go'],
    shell: (command) => ({ tool: 'bash', input: { command } }),
    search: (pattern) => ({ tool: 'grep', input: { pattern } }),
    read: (path) => ({ tool: 'read', input: { path } }),
    write: (path, content) => ({ tool: 'write', input: { path, content } }),
  },

  qwen: {
    packages: ['@qwen-code/qwen-code@0.24.4'],
    settings: () => ({
      '.qwen/settings.json': JSON.stringify({
        security: { auth: { selectedType: 'openai' } },
        privacy: { usageStatisticsEnabled: false },
        general: { enableAutoUpdate: false },
        memory: { enableManagedAutoMemory: false },
      }),
    }),
    env: (url) => ({ OPENAI_API_KEY: 'dummy', OPENAI_BASE_URL: `${url}/v1`, OPENAI_MODEL: 'm' }),
    argv: [installed('qwen', '.bin/qwen'), '--yolo', '-p', 'go'],
    shell: (command) => ({ tool: 'run_shell_command', input: { command, is_background: false } }),
    search: (pattern) => ({ tool: 'grep_search', input: { pattern } }),
    read: (file_path) => ({ tool: 'read_file', input: { file_path } }),
    write: (file_path, content) => ({ tool: 'write_file', input: { file_path, content } }),
  },

  copilot: {
    packages: ['@github/copilot@1.0.102'],
    settings: () => ({}),
    env: (url) => ({ COPILOT_OFFLINE: 'true', COPILOT_PROVIDER_BASE_URL: `${url}/v1`, COPILOT_MODEL: 'm' }),
    argv: [installed('copilot', `@github/copilot-linux-${process.arch}/copilot`), '--allow-all', '-p', 'go'],
    shell: (command) => ({ tool: 'bash', input: { command, description: 'a step', initial_wait: 120 } }),
    search: (pattern) => ({ tool: 'grep', input: { pattern, output_mode: 'content' } }),
    read: (path) => ({ tool: 'view', input: { path } }),
    write: (path, file_text) => ({ tool: 'create', input: { path, file_text } }),
  },
};
