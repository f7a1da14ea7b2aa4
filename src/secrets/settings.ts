// Settings that may hold a credential read whole but for it, and keep it when a command changes them. This adds to
// whatever rule the file has as git's settings, or as something that the host runs.
import { constants } from 'node:os';
import { type Entry, isSameEntry, textOf } from '../base/entry.js';
import { toBytes } from '../base/names.js';
import type { Secrets } from '../paths/secrets.js';
import type { File, Finished, Rule } from '../sandbox/monitor/policy.js';
import { secretRules } from '../tokens/data.js';
import { type HiddenValue, hideCredentials, restoreCredentials } from '../tokens/settings-file.js';
import type { standInFor } from '../tokens/stand-in.js';
import type { KnownValues } from './known.js';
import { MASK_TEXT } from './mask.js';
import { archiveRefusal, type Readings } from './readings.js';

const MOST_SERVED = 64;

const withText = (entry: Entry, text: string): Entry =>
  entry.kind === 'file' ? { ...entry, content: toBytes(text) } : entry;

export class SettingsFiles {
  /** The latest views that were read, by their text, so that a copy gets the credentials too. */
  readonly #served = new Map<string, { path: string; real: string }>();

  constructor(
    private readonly secrets: Secrets,
    private readonly known: KnownValues,
    private readonly readings: Readings,
    private readonly isCommitted: (file: File) => boolean,
    private readonly standIn: typeof standInFor,
  ) {}

  /** For a file of the work tree. Git is kept from it. */
  holdsCredential(file: File): boolean {
    return this.#kindOf(file) === 'plain' && this.#hide(file, file.read()).hidden.length > 0;
  }

  amend(file: File, rule: Rule): Rule {
    const kind = rule.beforeRead ? undefined : this.#kindOf(file);
    if (!kind) return rule;
    const real = rule.view?.(false) ?? file.read();
    const { text, hidden } = this.#hide(file, real);
    const isWritable = file.survey.isWritable(file.path) && kind !== 'lock' && !rule.refusal;
    const mayGetCredential = kind === 'plain' || rule.accept || this.#served.size > 0;
    const writing = isWritable && (mayGetCredential || hidden.length > 0) ? this.#writing(file, rule, hidden) : {};
    if (!real || hidden.length === 0) return { ...rule, ...writing };

    const view = (isRead: boolean): Entry => {
      const program = file.program?.() ?? '';
      if (kind === 'plain' && file.isByGit()) return withText(real, MASK_TEXT);
      if (isRead && !file.isByGit() && !secretRules.searchers.includes(program)) {
        this.readings.note(
          file.path,
          'settings',
          hidden.map(({ name }) => name),
        );
        this.#served.delete(this.#served.size < MOST_SERVED ? text : (this.#served.keys().next().value as string));
        this.#served.set(text, { path: file.path, real: textOf(real) });
      }
      return withText(real, text);
    };
    const note = `${file.path} holds a credential, so it cannot be removed or moved from the sandbox (bash-read-secret).`;
    const pinned = kind === 'lock' ? undefined : (rule.pinned ?? { errno: constants.errno.EBUSY, note });
    // A move of what the host runs needs checks of its own, which a secret is spared.
    const isSecret = kind !== 'lock' && !rule.isRun && !rule.pinned;
    return { ...rule, ...writing, view, pinned, isSecret, beforeRead: () => archiveRefusal(file) };
  }

  #writing(file: File, rule: Rule, hidden: HiddenValue[]): Rule {
    const restored = (entry: Entry): Entry => withText(entry, restoreCredentials(textOf(entry), hidden));
    const onHost = (): HiddenValue[] => this.#hide(file, file.read()).hidden;
    const keepsAll = (entry: Entry): boolean => onHost().every(({ real }) => textOf(entry).includes(real));
    const land = ({ entry, put }: Finished): 'settled' | 'held' =>
      isSameEntry(file.read(), entry) || put(entry) ? 'settled' : 'held';
    return {
      forHost: restored,
      ...(!rule.accept && { placeholder: { kind: 'file', content: Buffer.alloc(0), mode: 0o644 } }),
      accept: (draft) => {
        const text = textOf(draft.entry);
        const copied = hidden.length === 0 ? this.#served.get(text) : undefined;
        if (copied) this.readings.forget(copied.path);
        else if (hidden.length === 0)
          this.known.add(
            hideCredentials(text).hidden.map(({ real }) => real),
            file,
          );
        return (rule.accept ?? land)({
          ...draft,
          entry: copied ? withText(draft.entry, copied.real) : restored(draft.entry),
          start: restored(draft.start),
          put: (entry, expected) => keepsAll(entry) && draft.put(entry, expected),
        });
      },
    };
  }

  #hide(file: File, entry: Entry | undefined): ReturnType<typeof hideCredentials> {
    const result = hideCredentials(textOf(entry), this.known.test(file), this.standIn);
    return result.hidden.length > 0 && this.isCommitted(file) ? { text: textOf(entry), hidden: [] } : result;
  }

  #kindOf({ path, names, kind }: File): 'plain' | 'git' | 'lock' | undefined {
    const { settings, gitSettings } = this.secrets;
    if (kind !== 'file') return undefined;
    if (path.includes('.git/') && gitSettings.matches(path, () => false))
      return path.endsWith('.lock') ? 'lock' : 'git';
    const isListed = names.some((name) => settings.matches(name, () => false));
    return isListed && !this.secrets.isExempt(path) ? 'plain' : undefined;
  }
}
