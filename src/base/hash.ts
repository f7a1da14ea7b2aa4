import { addonIfBuilt } from './native.js';

const NO_KEY = Buffer.alloc(0);

/** Loaded on demand: a command has no other need of it, and it takes 5 ms. */
export const nodeCrypto = (): typeof import('node:crypto') => require('node:crypto');

export function sha256(data: string | Uint8Array): string {
  const bytes = typeof data === 'string' ? Buffer.from(data) : data;
  return addonIfBuilt()?.sha256(bytes, NO_KEY) ?? nodeCrypto().createHash('sha256').update(bytes).digest('hex');
}

export function hmacSha256(key: string, text: string): string {
  const native = key ? addonIfBuilt()?.sha256(Buffer.from(text), Buffer.from(key)) : undefined;
  return native ?? nodeCrypto().createHmac('sha256', key).update(text).digest('hex');
}
