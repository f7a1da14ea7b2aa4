import * as crypto from 'node:crypto';

export const nodeCrypto = (): typeof crypto => crypto;

export function sha256(data: string | Uint8Array): string {
  return crypto.createHash('sha256').update(data).digest('hex');
}
