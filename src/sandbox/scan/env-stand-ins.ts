// With `env_stand_ins`, what a masked `.env` reads as.
import { constants, fstatSync, readFileSync, type Stats } from 'node:fs';
import { basename } from 'node:path';
import { unlessUnreachable } from '../../base/expected.js';
import { withDescriptor } from '../../base/look.js';
import { wildcard } from '../../base/wildcard.js';
import type { Boundary } from '../../boundary/schema.js';
import { isEnvFile, standInEnvFile } from '../../tokens/env-file.js';

const LARGEST = 2 ** 20;

/** Undefined for any other secret, which keeps the usual mask. */
export function envStandIns(path: string, stats: Stats, { workspace_permissions }: Boundary): string | undefined {
  const { env_stand_ins, env_public, credentials } = workspace_permissions;
  if (!env_stand_ins || !isEnvFile(basename(path)) || !stats.isFile() || stats.size > LARGEST) return undefined;
  // A job could have put a link to another file in its place since it was found.
  const read = (descriptor: number): string | undefined => {
    const { dev, ino } = fstatSync(descriptor);
    return dev === stats.dev && ino === stats.ino ? readFileSync(descriptor, 'utf8') : undefined;
  };
  const flags = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;
  const text = unlessUnreachable(() => withDescriptor(path, flags, read));
  const isNamed = wildcard(env_public);
  const isPublic = (name: string): boolean => isNamed(name) && !credentials.some(({ variable }) => variable === name);
  return text && standInEnvFile(text, isPublic);
}
