// The opencode plugin. It puts every tool call to `agint-guard hook opencode`.
import type { Fields } from '../hook-messages.js';
import { routeFiles } from '../route.js';
import { askHook } from './ask-hook.js';

interface Settings {
  shell?: string;
  permission?: { bash?: unknown };
}

interface Hooks {
  config(settings: Settings): Promise<void>;
  'shell.env'(call: { sessionID?: string }, shell: { env: Record<string, string> }): Promise<void>;
  'tool.execute.before'(call: { tool: string; sessionID: string }, output: { args?: Fields }): Promise<void>;
}

export function pluginFor(routeDirectory: string): (project: { directory: string }) => Promise<Hooks> {
  return async ({ directory }) => {
    // A project's own settings may name another shell than the one that `setup` wrote.
    let settings: Settings = {};
    return {
      async config(merged): Promise<void> {
        settings = merged;
      },
      async 'shell.env'({ sessionID }, { env }): Promise<void> {
        if (sessionID) env.AGINT_CONVERSATION = sessionID;
      },
      async 'tool.execute.before'({ tool, sessionID }, { args = {} }): Promise<void> {
        const message = {
          tool_name: tool,
          tool_input: args,
          session_id: sessionID,
          shell: settings.shell,
          bash_permission: settings.permission?.bash,
        };
        const answer = await askHook([routeFiles(routeDirectory).hook], directory, message);
        if (answer.action === 'rewrite') Object.assign(args, answer.input);
        else if (answer.action !== 'pass') throw new Error(answer.reason);
      },
    };
  };
}
