// What a program reads in place of a secret.
import { basename } from 'node:path';
import type { Entry } from '../base/entry.js';
import { wildcard } from '../base/wildcard.js';
import type { Boundary } from '../boundary/schema.js';
import type { File } from '../sandbox/monitor/policy.js';
import { isEnvFile, standInEnvFile } from '../tokens/env-file.js';

/** A comment in most formats, so that a program that loads `.env` carries on and a reader learns why. */
export const MASK_TEXT = '# agint-bash: the security boundary hides this file (bash-read-secret).\n';

const LARGEST_ENV_FILE = 2 ** 20;

export function maskOf(file: File, { workspace_permissions }: Boundary): Entry {
  const { env_stand_ins, env_public, credentials } = workspace_permissions;
  const isShown = env_stand_ins && isEnvFile(basename(file.path)) && (file.stats?.size ?? 0) <= LARGEST_ENV_FILE;
  const real = isShown ? file.read() : undefined;
  const isNamed = wildcard(env_public);
  const isPublic = (name: string): boolean => isNamed(name) && !credentials.some(({ variable }) => variable === name);
  const standIns = real?.kind === 'file' ? standInEnvFile(real.content.toString(), isPublic) : '';
  return { kind: 'file', content: Buffer.from(MASK_TEXT + standIns), mode: 0o444 };
}
