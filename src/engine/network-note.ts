import { basename } from 'node:path';
import type { SandboxOutcome } from '../sandbox/request.js';
import type { Guard } from './guard.js';

/** Other programs look names up in passing and do well without, so for them only a failure gets the note. */
const CLIENTS = /^(?:curl|wget|ssh|git-remote-\w+|npm|npx|pnpm|yarn|bun|pip[\d.]*|uv|poetry|cargo|go|gem|bundle|mvn)$/;

const NO_NETWORK =
  'A program tried to reach another host, and this sandbox has no network. ' +
  'The operator can run: agint-guard allow host NAME, or agint-guard init --preset NAME';
const NO_PROXY_USED =
  'A program tried to reach another host directly. ' +
  'The hosts in workspace_permissions.network.allow can be reached only through $https_proxy or $ALL_PROXY.';

export function networkNote({ boundary, profile }: Guard, outcome: SandboxOutcome): string {
  if (!outcome.triedNetwork || profile === 'eval') return '';
  const { network } = boundary.workspace_permissions;
  const hasProxy = network !== 'denied' && network.allow.length > 0;
  const mattered = outcome.status !== 0 || (!hasProxy && outcome.programs.some((path) => CLIENTS.test(basename(path))));
  return mattered ? `agint-bash: note: ${hasProxy ? NO_PROXY_USED : NO_NETWORK}\n` : '';
}
