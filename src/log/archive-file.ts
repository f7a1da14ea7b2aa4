// An archived day is a gzip file that unpacks to the day's exact bytes. Each block is a gzip member of its own, so that
// reading can start anywhere. A last, empty member carries the signed seal as its comment.

import { createPrivateKey, createPublicKey, type KeyObject, sign, verify } from 'node:crypto';
import { constants, fstatSync, writeFileSync } from 'node:fs';
import { unlessMalformed } from '../base/errors.js';
import { readAt, withDescriptor } from '../base/files.js';
import { sha256 } from '../base/hash.js';
import { FORMAT, type Link } from './format.js';
import { signature } from './head.js';

/** What a day's file holds. */
export interface DayContents {
  day: string;
  /** The chain's end before this day, and with it. */
  after: Link;
  last: Link;
  types: string[];
}

export interface Seal extends DayContents {
  format: number;
  /** The size of the day's file, unpacked. */
  bytes: number;
  /** Each block's packed size and SHA-256. */
  blocks: [number, string][];
  /** An Ed25519 public key and signature, in hex. Unlike the head's HMAC, anyone can check it. */
  signer: string;
  signature: string;
}

export class DamagedArchive extends Error {}

const BLOCK_BYTES = 1024 * 1024;

// RFC 1952: a member's header with only FCOMMENT set; then the comment's final NUL, an empty stream, its CRC and size.
const SEAL_START = Buffer.from('1f8b08100000000000ff', 'hex');
const SEAL_END = Buffer.from('0003000000000000000000', 'hex');
const LENGTH_DIGITS = 8;
// RFC 8410: what precedes an Ed25519 key in DER.
const PRIVATE_KEY_START = '302e020100300506032b657004220420';
const PUBLIC_KEY_START = '302a300506032b6570032100';

// No command needs it, and each would pay for it.
const zlib = (): typeof import('node:zlib') => require('node:zlib');

/** The key for seals follows from the log's, so that there is one secret to keep. */
function privateKey(logKey: string): KeyObject {
  const key = Buffer.from(PRIVATE_KEY_START + signature(logKey, 'archive'), 'hex');
  return createPrivateKey({ key, format: 'der', type: 'pkcs8' });
}

export function signerOf(logKey: string): string {
  const der = createPublicKey(privateKey(logKey)).export({ format: 'der', type: 'spki' });
  return der.toString('hex').slice(PUBLIC_KEY_START.length);
}

function sealMember(seal: Seal): Buffer {
  const json = JSON.stringify(seal);
  const comment = Buffer.from(json + String(Buffer.byteLength(json)).padStart(LENGTH_DIGITS));
  return Buffer.concat([SEAL_START, comment, SEAL_END]);
}

/** Packs the open file `from` into the open file `to`. */
export function writeArchive(from: number, to: number, contents: DayContents, logKey: string): Seal {
  const bytes = fstatSync(from).size;
  const blocks: Seal['blocks'] = [];
  for (let offset = 0; offset < bytes; offset += BLOCK_BYTES) {
    const packed = zlib().gzipSync(readAt(from, offset, BLOCK_BYTES), { level: 9 });
    writeFileSync(to, packed);
    blocks.push([packed.length, sha256(packed)]);
  }
  const signed = { format: FORMAT, ...contents, bytes, blocks, signer: signerOf(logKey) };
  const proof = sign(null, Buffer.from(JSON.stringify(signed)), privateKey(logKey));
  const seal = { ...signed, signature: proof.toString('hex') };
  writeFileSync(to, sealMember(seal));
  return seal;
}

/** The seal of an open archive, once it is seen to be signed by the key that it names and to account for every byte. */
export function readSeal(descriptor: number): Seal {
  const { size } = fstatSync(descriptor);
  const jsonEnd = size - SEAL_END.length - LENGTH_DIGITS;
  const start =
    jsonEnd - Number(readAt(descriptor, Math.max(0, jsonEnd), LENGTH_DIGITS).toString()) - SEAL_START.length;
  const member =
    Number.isInteger(start) && start >= 0 && start < size ? readAt(descriptor, start, size - start) : undefined;
  const json = member?.subarray(SEAL_START.length, jsonEnd - start).toString() ?? '';
  const seal: Seal | undefined = unlessMalformed(() => JSON.parse(json));
  if (!seal || !member?.equals(sealMember(seal)) || !isSigned(seal)) {
    throw new DamagedArchive("the archive's seal is missing or altered");
  }
  if (seal.format > FORMAT) throw new DamagedArchive(`it has format ${seal.format}, which needs a newer agint-bash`);
  if (blockOffset(seal, seal.blocks.length) !== start)
    throw new DamagedArchive('the archive is not of its sealed size');
  return seal;
}

function isSigned({ signature: proof, ...signed }: Seal): boolean {
  if (!/^[0-9a-f]{64} [0-9a-f]{128}$/.test(`${signed.signer} ${proof}`)) return false;
  const key = { key: Buffer.from(PUBLIC_KEY_START + signed.signer, 'hex'), format: 'der', type: 'spki' } as const;
  return verify(null, Buffer.from(JSON.stringify(signed)), key, Buffer.from(proof, 'hex'));
}

/** An archive's seal, or what is wrong with it. No block is read. */
export function sealOf(file: string): Seal | string {
  try {
    return withDescriptor(file, constants.O_RDONLY, readSeal);
  } catch (error) {
    if (error instanceof DamagedArchive) return error.message;
    throw error;
  }
}

/** The day's bytes from an offset to the end of its block. */
export function readUnpacked(descriptor: number, seal: Seal, offset: number): Buffer {
  if (offset >= seal.bytes) return Buffer.alloc(0);
  const index = Math.floor(offset / BLOCK_BYTES);
  const [length = 0, hash] = seal.blocks[index] ?? [];
  const packed = readAt(descriptor, blockOffset(seal, index), length);
  if (sha256(packed) !== hash) throw new DamagedArchive('the archive was edited: a block does not match its seal');
  const block = zlib().gunzipSync(packed, { maxOutputLength: BLOCK_BYTES, chunkSize: BLOCK_BYTES + 1 });
  return block.subarray(offset % BLOCK_BYTES);
}

function blockOffset({ blocks }: Seal, index: number): number {
  return blocks.slice(0, index).reduce((sum, [length]) => sum + length, 0);
}
