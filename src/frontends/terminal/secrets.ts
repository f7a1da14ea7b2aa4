import { Failure } from '../../base/failure.js';
import { printable } from '../../base/text.js';
import { listed } from '../../base/wording.js';
import type { RunningSandbox } from '../../sandbox/request.js';

/** Masks the secrets that have appeared since the last command, and returns what to tell the user. */
export function maskNewSecrets(sandbox: RunningSandbox): string {
  const secrets = sandbox.unmaskedSecrets();
  if (secrets.length === 0) return '';
  const named = printable(listed(secrets));
  if (sandbox.maskNewSecrets()) return `agint-bash: masked as secret from now on: ${named}\n`;
  throw new Failure(
    `a secret has appeared that this sandbox cannot mask, so the command was not run: ${named}`,
    'type :restart, or exit and start a new shell',
  );
}
