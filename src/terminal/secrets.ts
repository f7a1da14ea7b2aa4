import { Failure } from '../base/failure.js';
import { printable } from '../base/text.js';
import type { RunningSandbox } from '../sandbox/request.js';

const MOST_NAMED = 5;

/** Masks the secrets that have appeared since the last command, and returns what to tell the user. */
export function maskNewSecrets(sandbox: RunningSandbox): string {
  const secrets = sandbox.unmaskedSecrets();
  if (secrets.length === 0) return '';
  const more = secrets.length > MOST_NAMED ? ` and ${secrets.length - MOST_NAMED} more` : '';
  const named = printable(secrets.slice(0, MOST_NAMED).join(', ')) + more;
  if (sandbox.maskNewSecrets()) return `agint-bash: masked as secret from now on: ${named}\n`;
  throw new Failure(
    `a secret has appeared that this sandbox cannot mask, so the command was not run: ${named}`,
    'type :restart, or exit and start a new shell',
  );
}
