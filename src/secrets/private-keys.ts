// A file that holds a private key is a secret under any name. The monitor asks about each file that seems to.

import { constants } from 'node:os';
import { filesBeneath, list, readRegular } from '../base/files.js';
import { cStrings } from '../base/names.js';
import { ResultCache } from '../base/result-cache.js';
import { reliabilityTest, type Stamp, stampsOf } from '../base/stamps.js';
import type { Places } from '../boundary/places.js';
import type { Secrets } from '../paths/secrets.js';
import type { File, Move, Refusal } from '../sandbox/monitor/policy.js';
import { fileNamed } from '../sandbox/monitor/rules.js';
import { secretRules } from '../tokens/data.js';
import { privateKeysIn } from '../tokens/private-keys.js';
import type { Committed } from './committed.js';
import { KnownValues } from './known.js';

const LARGEST_KEY_FILE = 2 ** 20;
/** The monitor looks for a key in half of this. */
const SEARCHED_BYTES = 2 ** 15;

/** By a file's version. Few processes need it. */
let keyFiles: ResultCache<boolean> | undefined;

export function keysIn({ stats, read }: File): string[] {
  const entry = stats?.isFile() && stats.size <= LARGEST_KEY_FILE ? read() : undefined;
  return entry?.kind === 'file' ? privateKeysIn(entry.content.toString('latin1')) : [];
}

/** The files in a folder that the monitor would ask about, but for packages' and git's own. */
export function likelyKeys(
  root: string,
  isSkipped = (_path: string, _isDirectory: boolean): boolean => false,
): string[] {
  const [folders, files] = [[root], [] as string[]];
  for (const folder of folders) {
    for (const entry of list(folder)) {
      const path = `${folder}/${entry.name}`;
      if (['.git', 'node_modules'].includes(entry.name) || isSkipped(path, entry.isDirectory())) continue;
      (entry.isDirectory() ? folders : files).push(path);
    }
  }
  const [isReliable, stamps] = [reliabilityTest(Date.now()), stampsOf(cStrings(files))];
  return files.filter((path, index) => {
    const stamp = stamps[index] as Stamp;
    const holdsKey = (): boolean =>
      privateKeysIn(readRegular(path, LARGEST_KEY_FILE)?.toString('latin1', 0, SEARCHED_BYTES) ?? '').length > 0;
    keyFiles ??= new ResultCache(200_000);
    return isReliable(stamp, path) ? keyFiles.get(`${stamp.dev} ${stamp.ino} ${stamp.ctimeMs}`, holdsKey) : holdsKey();
  });
}

/** Call with what an agent has spelt out itself, as for a client's file tool. */
export function noteKeysIn(places: Places, text: string): void {
  new KnownValues(places).add(privateKeysIn(text));
}

export class PrivateKeys {
  constructor(
    private readonly secrets: Secrets,
    private readonly known: KnownValues,
    private readonly committed: Committed,
    private readonly wasWritten: (file: File) => boolean,
  ) {}

  /** A key that a command has once had stays open, wherever it is copied to. */
  holdsUnknown(file: File): boolean {
    const { isOn, exceptsOwn, exceptsCommitted } = this.secrets;
    const isExample = secretRules.key_examples.some((ending) => file.path.endsWith(ending));
    if (isExample && !file.survey.isWritable(file.path)) return false;
    const isKnown = this.known.test();
    const keys = isOn && !this.secrets.isExempt(file.path) ? keysIn(file).filter((key) => !isKnown(key)) : [];
    if (keys.length === 0) return false;
    const isOwn = exceptsOwn && this.wasWritten(file);
    const open = isOwn ? keys : privateKeysIn(exceptsCommitted ? this.committed.textOf(file) : '');
    this.known.add(open);
    return !keys.every((key) => open.includes(key));
  }

  /** No key of the host's may pass for a package's, and a package's keys stay open when its folder is moved aside. */
  beforeMove({ from, to, survey }: Move): Refusal | undefined {
    const isExempt = (path: string): boolean => this.secrets.isExempt(path, () => true);
    const changesAt = (suffix: string): boolean => isExempt(from + suffix) !== isExempt(to + suffix);
    if (!this.secrets.isOn || !['', ...list(from).map(({ name }) => `/${name}`)].some(changesAt)) return undefined;
    for (const path of filesBeneath(from).filter((each) => changesAt(each.slice(from.length)))) {
      const file = fileNamed(path, survey);
      if (isExempt(path)) this.known.add(keysIn(file));
      else if (this.holdsUnknown(file)) {
        const note = `${from} cannot be moved to ${to}, where ${path} would not be a secret (bash-read-secret).`;
        return { errno: constants.errno.EBUSY, note };
      }
    }
    return undefined;
  }
}
