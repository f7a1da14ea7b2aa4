// The parts that install/build-native.mjs compiles: where they are, whether they are whole, and the addon.
import { constants, existsSync, fstatSync, readSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { Failure, unless, unlessUnreachable } from './errors.js';
import { withDescriptor } from './files.js';
import { packageRoot } from './package.js';

type Libc = 'glibc' | 'old-glibc' | 'musl';

export const nativeDirectory: string = join(packageRoot, 'dist', 'native', process.arch);

/** An ELF file's header, and the name of its loader, lie in its first page. */
function firstPage(descriptor: number): Buffer {
  const page = Buffer.alloc(4096);
  readSync(descriptor, page);
  return page;
}

const libcs = new Map<string, Libc>();

/** The C library that a program is linked with, which names the folder of the libraries that it can load. */
export function libcOf(program: string): Libc {
  if (!libcs.has(program)) {
    const page = unlessUnreachable(() => withDescriptor(program, constants.O_RDONLY, firstPage));
    const [loader = ''] = /\/[\w/.+-]*ld-(?:linux|musl)[\w.-]*/.exec(page?.toString('latin1') ?? '') ?? [];
    // Until glibc 2.34, the loader's own name had the version in it.
    const isOld = (): boolean => /\/ld-2\.\d+\.so$/.test(unlessUnreachable(() => realpathSync.native(loader)) ?? '');
    libcs.set(program, loader.includes('ld-musl') ? 'musl' : isOld() ? 'old-glibc' : 'glibc');
  }
  return libcs.get(program) as Libc;
}

/** An ELF file ends with its section headers. Loading one that was cut off ends in SIGBUS. */
export function isWholeProgram(path: string): boolean {
  const check = (descriptor: number): boolean => {
    const header = firstPage(descriptor);
    const end = Number(header.readBigUInt64LE(40)) + header.readUInt16LE(58) * header.readUInt16LE(60);
    return end > 0 && end <= fstatSync(descriptor).size;
  };
  return unlessUnreachable(() => withDescriptor(path, constants.O_RDONLY, check)) === true;
}

export function brokenHelper(part: string): Failure {
  const build = `with a C compiler, run: node '${packageRoot}/install/build-native.mjs'`;
  return existsSync(nativeDirectory)
    ? new Failure(`${part} of the native helper is missing or damaged`, `install agint-bash again; or, ${build}`)
    : new Failure(`the native helper is not built for ${process.arch}: ${part} cannot be found`, build);
}

export type Watcher = { readonly brand: 'Watcher' };

/** The functions of src/native/addon. Descriptors that they return close on exec. */
export interface Addon {
  /** Takes an exclusive lock, which lasts until the descriptor closes. False if another holds it. */
  tryLockFile(descriptor: number): boolean;
  /** Whether anyone holds a lock of fcntl(2) on any part of the file. */
  hasRangeLock(descriptor: number): boolean;
  /** An empty file in memory. */
  scratchFile(): number;
  /** Whether no process can write to this file without opening it. Undefined if the kernel will not tell. */
  hasNoWriter(descriptor: number): boolean | undefined;
  tryReflink(from: number, to: number): boolean;
  /** renameat2(2), with NUL-ended paths. */
  renameWith(from: Uint8Array, to: Uint8Array, flags: number): undefined;
  /** A file in memory that holds these bytes and can never change. */
  memoryFile(bytes: Uint8Array): number;
  /** For each NUL-ended path, five doubles from lstat(2): device, inode, mode, links and change time in ms. Or zeros. */
  stampPaths(paths: Uint8Array): Buffer;
  /** Each directory's subdirectories, and its entries that match a pattern. batches.c gives the formats. */
  listDirectories(paths: Uint8Array, patterns: Uint8Array): Buffer;
  /** Whether a process holds the socket that this O_PATH descriptor names. */
  socketIsBound(descriptor: number): boolean;

  pipe(): [read: number, write: number];
  /** Connected sockets that keep messages apart. */
  socketPair(): [number, number];
  /** Starts the program at a NUL-ended path with these descriptors as 0, 1, 2…, no environment and signals blocked. */
  spawn(path: Uint8Array, descriptors: number[]): number;
  reap(pid: number): void;
  /** The next message, if one is waiting. Its text is empty once the other end has closed. */
  receive(socket: number): { text: string; bytes: Buffer; descriptors: number[] } | undefined;
  /** Calls back whenever the descriptor is readable, and keeps the process alive, until `unwatch`. */
  watch(descriptor: number, onReadable: () => void): Watcher;
  unwatch(watcher: Watcher): void;

  /** A new pseudo-terminal. Its master does not block. */
  openPty(): [master: number, slave: number];
  resizePty(master: number, columns: number, rows: number): void;

  inotifyOpen(): number;
  /** Watches the directory at a NUL-ended path for these events too, and gives the watch's number. */
  inotifyAdd(inotify: number, path: Uint8Array, mask: number): number;
  inotifyRemove(inotify: number, watch: number): void;
  /** Whether poll(2) reports one of these events, or a hang-up, at once. */
  pollNow(descriptor: number, events: number): boolean;

  /** Listens at a NUL-ended path, for connections like those of `socketPair`. */
  listenAt(path: Uint8Array): number;
  /** Undefined if nothing listens there. */
  connectTo(path: Uint8Array): number | undefined;
  accept(listener: number): number | undefined;
  /** Sends NUL-ended text of up to 4,096 bytes, with up to 16 descriptors. False if the other end is gone or full. */
  send(socket: number, text: Uint8Array, descriptors: number[]): boolean;
  /** The process at the other end. Its id is 0 if it lies outside our PID namespace. */
  peerOf(socket: number): [pid: number, uid: number];
  /** A pipe that a thread copies to this pipe or socket, and the socket for the orders in output-relay.c. */
  relayOutput(target: number): [pipe: number, control: number];

  /** Makes the call fail with `errno`, return 0 without running (0), or run (-1). */
  answerCall(listener: number, id: bigint, errno: number): void;
  /** A copy of a process's stderr, if it has one. */
  borrowStderr(pid: number): number | undefined;
  /** The start of a file or pipe that is a process's stdin, which is left unread. Undefined while a pipe's writer is silent. */
  peekStdin(pid: number): string | undefined;
}

let loaded: Addon | null | undefined;

export function addonIfBuilt(): Addon | null {
  if (loaded !== undefined) return loaded;
  const path = join(nativeDirectory, libcOf(process.execPath), 'addon.node');
  const module = { exports: {} };
  const load = (): Addon => {
    process.dlopen(module, path);
    return module.exports as Addon;
  };
  loaded = (isWholeProgram(path) && unless(['ERR_DLOPEN_FAILED'], load)) || null;
  return loaded;
}

export function addon(): Addon {
  const built = addonIfBuilt();
  if (built) return built;
  throw brokenHelper('addon.node');
}
