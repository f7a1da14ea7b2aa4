// What a command is told about the secrets that its programs opened.
import { constants } from 'node:os';
import { isWithin } from '../base/paths.js';
import { shellWord } from '../base/quote.js';
import { listed } from '../base/wording.js';
import type { File, Refusal } from '../sandbox/monitor/policy.js';
import type { Settlement } from '../sandbox/part.js';
import { namesCredential } from '../tokens/classify.js';
import { secretRules } from '../tokens/data.js';

const [MOST_LOGGED, MOST_NOTES] = [100, 3];

export function archiveRefusal({ path, program }: File): Refusal | undefined {
  if (!secretRules.archivers.includes(program?.() ?? '')) return undefined;
  const note = `${program?.()} may not read ${path}: its copy would have stand-ins for the credentials (bash-read-secret). Exclude that file.`;
  return { errno: constants.errno.EACCES, note };
}

export class Readings {
  readonly #read = new Map<string, { kind: 'env' | 'settings' | 'refused'; names: string[] }>();

  constructor(private readonly workspace: string) {}

  /** `names` are those that had stand-ins. */
  note(path: string, kind: 'env' | 'settings' | 'refused', names: string[] = []): void {
    if (this.#read.size < MOST_LOGGED) this.#read.set(path, { kind, names: [...new Set(names)] });
  }

  /** Its copy has the real content after all. */
  forget(path: string): void {
    this.#read.delete(path);
  }

  settle(): Partial<Settlement> {
    const read = [...this.#read];
    this.#read.clear();
    const notes = read.flatMap(([path, { kind, names }]) => {
      const file = isWithin(path, this.workspace) ? path.slice(this.workspace.length + 1) : path;
      if (names.length === 0) return [];
      const lend = 'agint-guard allow credential';
      if (kind === 'settings')
        return `A program got stand-ins for the credentials in ${file}. To lend one, the operator sets VARIABLE to it and runs: ${lend} VARIABLE --host HOST`;
      const [secret, plain] = [names.find(namesCredential), names.find((name) => !namesCredential(name))];
      const remedies = [
        ...(plain ? [`agint-guard allow public ${plain}, if that is no secret`] : []),
        ...(secret ? [`${lend} ${secret} --host HOST --file ${shellWord(path)}`] : []),
      ];
      return `A program got stand-ins for ${listed(names)} in ${file}. If it needs one, the operator can run: ${remedies.join('; or ')}`;
    });
    return { masksOpened: read.map(([path]) => path).sort(), notes: notes.slice(0, MOST_NOTES) };
  }
}
