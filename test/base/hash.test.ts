import { createHash, createHmac } from 'node:crypto';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { hmacSha256, sha256 } from '../../src/base/hash.js';
import { addon } from '../../src/base/native.js';

test('the native hashes are in use, and agree with node:crypto', () => {
  expect(addon().sha256(Buffer.from('a'), Buffer.alloc(0))).toMatch(/^[0-9a-f]{64}$/);
  const text = fc.string({ unit: 'binary', maxLength: 300 });
  const agrees = fc.property(text, text, fc.uint8Array(), (key, message, bytes) => {
    expect(hmacSha256(key, message)).toBe(createHmac('sha256', key).update(message).digest('hex'));
    for (const data of [message, bytes, bytes.subarray(1)])
      expect(sha256(data)).toBe(createHash('sha256').update(data).digest('hex'));
  });
  fc.assert(agrees, { seed: 1 });
});
