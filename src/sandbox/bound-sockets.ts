// The files to which a network namespace's Unix sockets are bound, by sock_diag(7). /proc/net/unix would not do: it has
// the name that a socket was given, which a command can make equal to that of one of the host's.
import { readSync, type Stats, writeSync } from 'node:fs';
import { unless } from '../base/expected.js';

const [SOCK_DIAG_BY_FAMILY, REQUEST_DUMP, AF_UNIX, SHOW_FILE, FILE_ATTRIBUTE] = [20, 0x301, 1, 2, 1];
/** struct nlmsghdr and struct unix_diag_msg. */
const HEADERS = 32;

/** `diagnostics` is a netlink socket of that namespace. A kernel without unix_diag names no file. */
export function isBoundWithin(diagnostics: number, { dev, ino }: Stats): boolean {
  const request = Uint32Array.of(40, SOCK_DIAG_BY_FAMILY | (REQUEST_DUMP << 16), 0, 0, AF_UNIX, -1, 0, SHOW_FILE, 0, 0);
  writeSync(diagnostics, request);
  const reply = Buffer.allocUnsafe(32768);
  let isFound = false;
  // Each read makes the kernel queue the next part, so the socket is empty only after the last.
  for (;;) {
    const length = unless(['EAGAIN'], () => readSync(diagnostics, reply));
    if (!length) return isFound;
    for (let at = 0; at < length; at += reply.readUInt32LE(at)) {
      // The file is the first attribute, if there is one.
      const hasFile =
        reply.readUInt16LE(at + 4) === SOCK_DIAG_BY_FAMILY &&
        reply.readUInt32LE(at) >= HEADERS + 12 &&
        reply.readUInt16LE(at + HEADERS + 2) === FILE_ATTRIBUTE;
      if (!hasFile) continue;
      isFound ||=
        reply.readUInt32LE(at + HEADERS + 4) === ino && asInStat(reply.readUInt32LE(at + HEADERS + 8)) === dev;
    }
  }
}

/** Within the kernel, a device is 12 bits of major and 20 of minor. */
function asInStat(device: number): number {
  const [major, minor] = [device >>> 20, device & 0xfffff];
  return ((minor & 0xff) | (major << 8) | ((minor & ~0xff) << 12)) >>> 0;
}
