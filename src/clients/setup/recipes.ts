// What `setup` changes for each client.

import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { account } from '../../base/account.js';
import { sha256 } from '../../base/hash.js';
import { type Environment, hostHomeOf, realPath } from '../../boundary/places.js';
import { findBash } from '../../sandbox/requirements.js';
import { type Client, clientDirectory } from '../client.js';
import { excludedFromProjectEnv } from '../client-data.js';
import { CODEX_RULES_FILE } from '../codex-policy.js';
import { LAUNCH_OPTIONS } from '../launch.js';
import { isHookCommand, type RouteFiles } from '../route.js';
import { bundlePath, hookCommand, hookLauncher, NOTICE, pathShim, shellLauncher } from './launchers.js';
import { readSettings, withPlainText } from './settings-file.js';
import {
  type Change,
  jsonItem,
  jsonItemIndex,
  jsonName,
  jsonValue,
  tomlTable,
  valueAt,
  wholeFile,
  yamlItems,
} from './settings-text.js';

export interface FileRecipe {
  path: string;
  /** What the file's changes do, for people. */
  purpose: string;
  changes: Change[];
  executable?: boolean;
}

export interface Recipe {
  files: FileRecipe[];
  /** Other files through which a tool could undo the route, or have the client run something. */
  protect: string[];
  switches?: Switch[];
  /** The shell that the client starts the hook with, and the variables that we have it add. A plugin needs none. */
  hookShell?: { program: string; env?: Record<string, string> };
}

/** A setting of the person's that can turn the route off. A relative file lies in the workspace. */
interface Switch {
  file: string;
  key: string[];
  isOff(value: unknown): boolean;
}

// A hook that the client times out lets the tool run, so this lies far beyond our own deadline.
const HOOK_SECONDS = 600;

/** With these, bash reads no start-up file. Below level 2 it reads ~/.bashrc if its input is a socket, as Node's are. */
const QUIET = { BASH_ENV: '', SHLVL: '1' };

export function recipeFor(client: Client, files: RouteFiles, env: Environment): Recipe {
  const recipe = RECIPES[client](files, env);
  const launchers = [
    launcher(files.shell, 'the shell launcher', shellLauncher(files, env)),
    launcher(files.hook, 'the hook launcher', hookLauncher(client, files, env)),
  ];
  return { ...recipe, files: [...launchers, ...recipe.files].map((file) => ({ ...file, path: resolve(file.path) })) };
}

function launcher(path: string, purpose: string, content: string): FileRecipe {
  return { path, purpose, changes: [wholeFile(content)], executable: true };
}

function isFalse(value: unknown): boolean {
  return value === false;
}

function isOurHook(files: RouteFiles): (group: unknown) => boolean {
  return (group) => isHookCommand(valueAt(group, ['hooks', 0, 'command']), files);
}

function hookChange(event: string, files: RouteFiles, timeout: number, more: object = {}): Change {
  const group = { matcher: '.*', hooks: [{ type: 'command', command: hookCommand(files), timeout, ...more }] };
  return jsonItem(['hooks', event], group, isOurHook(files));
}

function claudeCode(files: RouteFiles, env: Environment): Recipe {
  const directory = clientDirectory('claude-code', env);
  const changes = [
    jsonValue(['env', 'CLAUDE_CODE_SHELL'], files.shell),
    hookChange('PreToolUse', files, HOOK_SECONDS, { onFailure: 'block' }),
  ];
  return {
    hookShell: { program: '/bin/sh' },
    files: [{ path: join(directory, 'settings.json'), purpose: 'CLAUDE_CODE_SHELL and a PreToolUse hook', changes }],
    protect: ['settings.local.json', '.claude.json', 'shell-snapshots'].map((name) => join(directory, name)),
    switches: [join(directory, 'settings.json'), '.claude/settings.json', '.claude/settings.local.json'].flatMap(
      (file): Switch[] => [
        { file, key: ['disableAllHooks'], isOff: Boolean },
        { file, key: ['env', 'CLAUDE_CODE_SHELL'], isOff: (shell) => shell !== files.shell },
      ],
    ),
  };
}

function codex(files: RouteFiles, env: Environment): Recipe {
  const directory = clientDirectory('codex', env);
  const hooksFile = join(directory, 'hooks.json');
  const index = withPlainText(hooksFile, readSettings(hooksFile), (text) =>
    jsonItemIndex(text, ['hooks', 'PreToolUse'], isOurHook(files)),
  );
  // Codex skips a hook unless it holds the hash of this form: defaults filled in, keys sorted.
  const handler = { async: false, command: hookCommand(files), timeout: HOOK_SECONDS, type: 'command' };
  const hash = sha256(JSON.stringify({ event_name: 'pre_tool_use', hooks: [handler], matcher: '.*' }));
  const state = ['hooks', 'state', `${hooksFile}:pre_tool_use:${index}:0`];
  const trust = tomlTable(state, 'trusted_hash', `sha256:${hash}`);
  const rule = (pattern: string[], decision: string): string =>
    `prefix_rule(pattern = ${JSON.stringify(pattern)}, decision = "${decision}")\n`;
  const rules = `# ${NOTICE}\n${rule([files.shell], 'allow')}${rule([files.shell, LAUNCH_OPTIONS.confirm], 'prompt')}`;
  return {
    hookShell: { program: account()?.shell?.match(/.*\/(?:ba|z)?sh$/)?.[0] ?? findBash() },
    files: [
      { path: hooksFile, purpose: 'a PreToolUse hook', changes: [hookChange('PreToolUse', files, HOOK_SECONDS)] },
      { path: join(directory, 'config.toml'), purpose: 'trust in that hook', changes: [trust] },
      {
        path: join(directory, 'rules', CODEX_RULES_FILE),
        purpose: "a rule that lets our sandbox take the place of Codex's",
        changes: [wholeFile(rules)],
      },
    ],
    // Codex's own shell reads the start-up files before it reaches our launcher.
    protect: [
      ...['rules', 'sessions', 'shell_snapshots', '.env'].map((name) => join(directory, name)),
      ...['.bashrc', '.bash_profile', '.profile', '.zshrc', '.zshenv'].map((name) => join(hostHomeOf(env), name)),
    ],
    switches: [join(directory, 'config.toml'), '.codex/config.toml'].flatMap((file) =>
      [
        ['features', 'hooks'],
        ['features', 'codex_hooks'],
        [...state, 'enabled'],
      ].map((key) => ({ file, key, isOff: isFalse })),
    ),
  };
}

function gemini(files: RouteFiles, env: Environment): Recipe {
  const directory = clientDirectory('gemini', env);
  const excluded = excludedFromProjectEnv('gemini').map((name) => jsonName(['advanced', 'excludedEnvVars'], name));
  const changes = [hookChange('BeforeTool', files, HOOK_SECONDS * 1000, { env: QUIET }), ...excluded];
  return {
    hookShell: { program: findBash(), env: QUIET },
    files: [
      launcher(files.shim, 'a bash for PATH', pathShim('gemini', files)),
      { path: join(directory, 'settings.json'), purpose: "a BeforeTool hook, and limits on a project's .env", changes },
    ],
    protect: ['.env', 'extensions', 'policies', 'trustedFolders.json'].map((name) => join(directory, name)),
    switches: [join(directory, 'settings.json'), '.gemini/settings.json'].flatMap((file): Switch[] => [
      { file, key: ['hooksConfig', 'enabled'], isOff: isFalse },
      {
        file,
        key: ['hooksConfig', 'disabled'],
        isOff: (names) => [names].flat().some((name) => isHookCommand(name, files)),
      },
    ]),
  };
}

function opencode(files: RouteFiles, env: Environment): Recipe {
  const directory = clientDirectory('opencode', env);
  const settings = join(directory, existsSync(join(directory, 'opencode.jsonc')) ? 'opencode.jsonc' : 'opencode.json');
  const plugin = [
    `// ${NOTICE}`,
    `import guard from ${JSON.stringify(bundlePath('opencode-plugin'))};`,
    `export const AgintGuard = guard.pluginFor(${JSON.stringify(files.directory)});\n`,
  ];
  return {
    files: [
      { path: settings, purpose: 'the shell', changes: [jsonValue(['shell'], files.shell)] },
      { path: join(directory, 'plugin/agint-guard.js'), purpose: 'a plugin', changes: [wholeFile(plugin.join('\n'))] },
    ],
    protect: [directory],
    switches: ['opencode.json', 'opencode.jsonc', '.opencode/opencode.json', '.opencode/opencode.jsonc'].map(
      (file) => ({
        file,
        key: ['shell'],
        isOff: (shell) => shell !== files.shell,
      }),
    ),
  };
}

function dsh(files: RouteFiles, env: Environment): Recipe {
  const directory = realPath(env.DSH_HOME || join(hostHomeOf(env), '.dsh'));
  const runner = { runnerCommand: [files.shell, LAUNCH_OPTIONS.dshRunner], runnerFailureSignatures: [files.directory] };
  const rows = [
    { id: 'sandbox', config: runner },
    { insert: [{ id: 'agint-guard', name: bundlePath('dsh-plugin'), config: { route: files.directory } }] },
  ];
  const isOurs = (row: unknown): boolean =>
    valueAt(row, ['config', 'runnerCommand', 0]) === files.shell || valueAt(row, ['insert', 0, 'id']) === 'agint-guard';
  const changes = [yamlItems(rows, isOurs)];
  return {
    files: [{ path: join(directory, 'cordis.patch.yml'), purpose: 'the sandbox runner and a plugin', changes }],
    protect: ['profiles', '.env'].map((name) => join(directory, name)),
  };
}

function pi(files: RouteFiles, env: Environment): Recipe {
  const directory = clientDirectory('pi', env);
  const extension = [
    `// ${NOTICE}`,
    `import guard from ${JSON.stringify(bundlePath('pi-plugin'))};`,
    `export default guard.extensionFor(${JSON.stringify(files.directory)});\n`,
  ];
  return {
    files: [
      {
        path: join(directory, 'settings.json'),
        purpose: 'the shell',
        changes: [jsonValue(['shellPath'], files.shell)],
      },
      {
        path: join(directory, 'extensions/agint-guard.js'),
        purpose: 'an extension',
        changes: [wholeFile(extension.join('\n'))],
      },
    ],
    protect: ['extensions', 'mcp.json', 'models.json', 'auth.json', 'trust.json'].map((name) => join(directory, name)),
    switches: [{ file: '.pi/settings.json', key: ['shellPath'], isOff: (shell) => shell !== files.shell }],
  };
}

function qwen(files: RouteFiles, env: Environment): Recipe {
  const directory = clientDirectory('qwen', env);
  const settings = join(directory, 'settings.json');
  const changes = [hookChange('PreToolUse', files, HOOK_SECONDS, { env: QUIET })];
  return {
    hookShell: { program: findBash(), env: QUIET },
    files: [
      launcher(files.shim, 'a bash for PATH', pathShim('qwen', files)),
      { path: settings, purpose: 'a PreToolUse hook', changes },
    ],
    protect: ['.env', 'extensions', 'trustedFolders.json'].map((name) => join(directory, name)),
    switches: [settings, '.qwen/settings.json'].map((file) => ({ file, key: ['disableAllHooks'], isOff: Boolean })),
  };
}

function copilot(files: RouteFiles, env: Environment): Recipe {
  const directory = clientDirectory('copilot', env);
  const preToolUse = [{ type: 'command', bash: hookCommand(files), env: QUIET, timeoutSec: HOOK_SECONDS }];
  const hooks = `${JSON.stringify({ version: 1, hooks: { preToolUse } }, null, 2)}\n`;
  const settings = ['settings.json', 'config.json'].map((name) => join(directory, name));
  return {
    hookShell: { program: findBash(), env: QUIET },
    files: [
      { path: join(directory, 'hooks/agint-guard.json'), purpose: 'a preToolUse hook', changes: [wholeFile(hooks)] },
    ],
    protect: [...settings, ...['hooks', 'extensions', 'mcp-config.json'].map((name) => join(directory, name))],
    switches: [...settings, '.github/copilot/settings.json', '.github/copilot/settings.local.json'].map((file) => ({
      file,
      key: ['disableAllHooks'],
      isOff: Boolean,
    })),
  };
}

const RECIPES: Record<Client, (files: RouteFiles, env: Environment) => Recipe> = {
  dsh,
  'claude-code': claudeCode,
  codex,
  gemini,
  opencode,
  pi,
  qwen,
  copilot,
};
