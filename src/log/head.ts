// The signed head says where the chain ends. It is kept apart from the log, since a chain cannot show its own cut tail.
import { createPrivateKey, createPublicKey, generateKeyPairSync, type KeyObject, sign, verify } from 'node:crypto';
import { readFileSync, readSync, writeSync } from 'node:fs';
import { Failure } from '../base/failure.js';
import { keyFile, unlessMissing, writeDurably } from './layout.js';
import { FORMAT, type Link } from './line.js';

/** The chain reaches this link after `size` bytes of this day's file. */
export interface Head extends Link {
  day: string;
  size: number;
}

export interface SignedHead extends Head {
  format: number;
  signature: string;
}

export interface LogKey {
  privateKey: KeyObject;
  /** Ed25519, in base64url. */
  publicKey: string;
}

/** One disk sector, overwritten in place: that is atomic, and needs no room on a full disk. */
const HEAD_BYTES = 512;

export function readKey(stateDir: string): LogKey | undefined {
  const text = unlessMissing(() => readFileSync(keyFile(stateDir), 'utf8'));
  if (text === undefined) return undefined;
  try {
    const key = JSON.parse(text);
    return { privateKey: createPrivateKey({ key, format: 'jwk' }), publicKey: key.x };
  } catch {
    throw new Failure(`the log's key ${keyFile(stateDir)} is damaged`, 'restore it from a backup, or remove it');
  }
}

export function generateKey(): LogKey {
  const { privateKey, publicKey } = generateKeyPairSync('ed25519');
  return { privateKey, publicKey: String(publicKey.export({ format: 'jwk' }).x) };
}

export function saveKey(stateDir: string, { privateKey }: LogKey): void {
  writeDurably(keyFile(stateDir), `${JSON.stringify(privateKey.export({ format: 'jwk' }))}\n`);
}

/** The head in the file, if this key signed it. */
export function readHead(descriptor: number, key: KeyObject): SignedHead | undefined {
  const bytes = Buffer.alloc(HEAD_BYTES + 1);
  const text = bytes.toString('latin1', 0, readSync(descriptor, bytes, 0, bytes.length, 0));
  try {
    const head = JSON.parse(text);
    return text === headText(head) && isSignedBy(head, key) ? head : undefined;
  } catch {
    return undefined;
  }
}

export function writeHead(descriptor: number, { seq, hash, day, size }: Head, { privateKey }: LogKey): void {
  const head = { format: FORMAT, seq, hash, day, size };
  const signature = sign(null, signedBytes(head), privateKey).toString('hex');
  writeSync(descriptor, headText({ ...head, signature }), 0);
}

export function isSignedBy(head: SignedHead, key: KeyObject): boolean {
  const isHex = /^[0-9a-f]{128}$/.test(head.signature);
  return isHex && verify(null, signedBytes(head), key, Buffer.from(head.signature, 'hex'));
}

export function importPublicKey(publicKey: string): KeyObject {
  return createPublicKey({ key: { kty: 'OKP', crv: 'Ed25519', x: publicKey }, format: 'jwk' });
}

function signedBytes({ format, seq, hash, day, size }: Omit<SignedHead, 'signature'>): Buffer {
  return Buffer.from(`agint log head ${JSON.stringify([format, seq, hash, day, size])}`);
}

function headText({ format, seq, hash, day, size, signature }: SignedHead): string {
  return `${JSON.stringify({ format, seq, hash, day, size, signature }).padEnd(HEAD_BYTES - 1)}\n`;
}
