// A rewrite hides the command from the client's own rules, so it must not be used where the person has some.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse as parseJson } from 'jsonc-parser';
import type { Environment } from '../boundary/places.js';
import type { RunEffect } from '../effects/effect.js';
import { type Client, clientDirectory } from './client.js';
import { valuesOfFlag } from './client-data.js';
import { clientProcess } from './client-process.js';
import type { ToolCall } from './hook-messages.js';

/** Whether the person told the client to refuse, or ask about, particular commands. */
export function restrictsCommands(client: Client, env: Environment, workspace: string, call: ToolCall): boolean {
  if (client === 'claude-code') {
    return [clientDirectory(client, env), join(workspace, '.claude')]
      .flatMap((directory) => filesIn(directory, /^settings(?:\.local)?\.json$/))
      .map((text) => parseJson(text)?.permissions)
      .some((permissions) => JSON.stringify([permissions?.deny, permissions?.ask]).includes('"Bash('));
  }
  if (client === 'gemini') {
    return [clientDirectory(client, env), join(workspace, '.gemini')].some(
      (directory) =>
        filesIn(join(directory, 'policies'), /\.toml$/).some((text) => /["'](?:deny|ask_user)["']/.test(text)) ||
        filesIn(directory, /^settings\.json$/).some((text) => String(parseJson(text)?.tools?.exclude).includes('(')),
    );
  }
  // Our opencode plugin passes on this setting, which is an object if it has patterns.
  return typeof call.message.bash_permission === 'object';
}

/** A rewrite is Copilot CLI's only route, so its `--deny-tool 'shell(git push)'` is applied here. Gives that rule. */
export function copilotDenial(runs: RunEffect[], parent: number): string | undefined {
  const rules =
    valuesOfFlag(clientProcess(parent).argv(), '--deny-tool', true)
      .join()
      .match(/shell\([^)]+\)/g) ?? [];
  return rules.find((rule) => {
    const [name, ...words] = rule.slice('shell('.length, -1).replace(/:\*$/, '').trim().split(/\s+/);
    return runs.some(({ program, argv }) => program === name && words.every((word) => argv.includes(word)));
  });
}

function filesIn(directory: string, names: RegExp): string[] {
  const found = existsSync(directory) ? readdirSync(directory).filter((name) => names.test(name)) : [];
  return found.map((name) => readFileSync(join(directory, name), 'utf8'));
}
