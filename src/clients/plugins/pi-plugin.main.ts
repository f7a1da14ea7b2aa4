// The pi extension. It puts every tool call to `agint-guard hook pi`.
import type { Fields } from '../hook-messages.js';
import { routeFiles } from '../route.js';
import { askHook } from './ask-hook.js';

interface Context {
  cwd: string;
  sessionManager: { getSessionId(): string };
}

type Gate = { block: true; reason: string } | undefined;

interface Pi {
  on(
    event: 'tool_call',
    listener: (call: { toolName: string; input: Fields }, context: Context) => Promise<Gate>,
  ): void;
  getSettings?(): { shellPath?: string };
}

export function extensionFor(routeDirectory: string): (pi: Pi) => void {
  return (pi) =>
    pi.on('tool_call', async ({ toolName, input }, { cwd, sessionManager }) => {
      const answer = await askHook([routeFiles(routeDirectory).hook], cwd, {
        tool_name: toolName,
        tool_input: input,
        session_id: sessionManager.getSessionId(),
        // A project's own settings may name another shell than the one that `setup` wrote.
        shell: pi.getSettings?.().shellPath,
      });
      if (answer.action === 'rewrite') Object.assign(input, answer.input);
      else if (answer.action !== 'pass') return { block: true, reason: answer.reason };
      return undefined;
    });
}
