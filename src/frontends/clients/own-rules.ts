// A rewrite hides the command from the client's own rules, so it must not be used where the person has some.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse as parseJson } from 'jsonc-parser';
import type { Environment } from '../../boundary/places.js';
import { type Client, claudeDirectory, geminiDirectory } from './client.js';
import type { ToolCall } from './hook-messages.js';

/** Whether the person told the client to refuse, or ask about, particular commands. */
export function restrictsCommands(client: Client, env: Environment, workspace: string, call: ToolCall): boolean {
  if (client === 'claude-code') {
    return [claudeDirectory(env), join(workspace, '.claude')]
      .flatMap((directory) => filesIn(directory, /^settings(?:\.local)?\.json$/))
      .map((text) => parseJson(text)?.permissions)
      .some((permissions) => JSON.stringify([permissions?.deny, permissions?.ask]).includes('"Bash('));
  }
  if (client === 'gemini') {
    return [geminiDirectory(env), join(workspace, '.gemini')].some(
      (directory) =>
        filesIn(join(directory, 'policies'), /\.toml$/).some((text) => /["'](?:deny|ask_user)["']/.test(text)) ||
        filesIn(directory, /^settings\.json$/).some((text) => String(parseJson(text)?.tools?.exclude).includes('(')),
    );
  }
  // Our opencode plugin passes on this setting, which is an object if it has patterns.
  return typeof call.message.bash_permission === 'object';
}

function filesIn(directory: string, names: RegExp): string[] {
  const found = existsSync(directory) ? readdirSync(directory).filter((name) => names.test(name)) : [];
  return found.map((name) => readFileSync(join(directory, name), 'utf8'));
}
