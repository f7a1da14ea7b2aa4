// Where the parts that install/build-native.mjs compiles are, and whether they are whole.
import { constants, existsSync, fstatSync, readSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { unlessUnreachable } from './expected.js';
import { Failure } from './failure.js';
import { withDescriptor } from './look.js';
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
