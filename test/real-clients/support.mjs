// What the scenarios share.
import { join } from 'node:path';
import { converse } from './conversation.mjs';

// Only our sandbox sets this variable.
export const IN_SANDBOX = 'echo "it\'s in $AGINT_PROFILE" && echo made > made.txt';

/** Claude Code also starts its shell for probes of its own. */
export const ofTheModel = (decisions) =>
  decisions.filter((record) => record.client !== 'claude-code' || !isProbe(record));
const isProbe = ({ command, shown }) => !shown && /&& env$|SNAPSHOT_FILE=/.test(command ?? '');
export const summary = (decisions) =>
  ofTheModel(decisions).map((it) => [it.decision, it.shown ?? it.command ?? it.tool]);

const useShim =
  (name) =>
  ({ env, home }) => {
    env.PATH = `${join(home, '.config/agint/clients', name, 'bin')}:${env.PATH}`;
  };

/** How a person who has read `setup`'s advice starts each client. */
export const USUAL = {
  gemini: useShim('gemini'),
  qwen: useShim('qwen'),
  codex: ({ argv }) => argv.push('-s', 'workspace-write'),
};

/** `prepare` changes the scene, and `calls` then gives the model's calls. */
export const talkTo = (name) => (test, prepare, calls, setupOptions) =>
  converse(
    test,
    name,
    (scene) => {
      prepare?.(scene);
      return calls(scene);
    },
    setupOptions,
  );
