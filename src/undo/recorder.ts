// Gives a sandbox's monitor the journal of the command that each change belongs to, and records what we change for it.
import { constants, openSync } from 'node:fs';
import { constants as system } from 'node:os';
import { type EntryObserver, observingEntries } from '../base/entry.js';
import { messageOf, UNWRITABLE, unless } from '../base/errors.js';
import { ancestryOf } from '../base/processes.js';
import { balanceReserve } from '../base/reserve.js';
import type { Answer, ChangeRecorder, CommandOrigin, Question } from '../sandbox/monitor/protocol.js';
import type { FileRules } from '../sandbox/monitor/rules.js';
import type { Part, Settlement } from '../sandbox/part.js';
import { StepJournal } from './journal.js';
import { summaryOf } from './listing.js';
import { prune } from './prune.js';
import type { JournalRecord } from './records.js';
import { seal, sealAbandoned } from './seal.js';
import { hiddenRecords } from './secrecy.js';
import type { UndoSettings } from './settings.js';
import { stateAt } from './state.js';
import type { Store } from './store.js';

const { EPERM, ENOSPC } = system.errno;

export class Recorder implements Part, ChangeRecorder {
  readonly #journals = new Map<CommandOrigin, StepJournal>();
  readonly #returned = new Set<CommandOrigin>();
  readonly #notes = new Set<string>();
  #pid: number | undefined;

  constructor(
    private readonly store: Store,
    private readonly settings: UndoSettings,
    /** A lasting shell adds one for each command. */
    private readonly commands: CommandOrigin[],
    private readonly rules: FileRules,
  ) {}

  answer(question: Question, others: () => Answer): Answer {
    const { kind, pid, place } = question;
    if (kind === 'journal') return this.#giveJournal(pid);
    if (kind === 'unkept') return this.#goesUnkept(place.path, question.flags !== 0, pid) ? 'go' : { errno: EPERM };
    this.#pid = pid;
    const answer = this.record(others);
    const writes =
      kind === 'open' ? question.flags & (constants.O_WRONLY | constants.O_RDWR) : ['chmod', 'touch'].includes(kind);
    if (answer === 'go' && writes && place.stats?.isFile() && place.stats.nlink > 1) {
      const names = this.rules.links.writableNames(place.stats);
      unless(UNWRITABLE, () => this.#journalOf(pid)?.add(names.map((name) => ['seen', name, stateAt(name)])));
    }
    return answer;
  }

  record<T>(action: () => T): T {
    return observingEntries(this.#observe, action);
  }

  renew(): void {
    this.#pid = undefined;
    for (const journal of this.#journals.values()) journal.newEpoch(true);
  }

  /** It must come after the parts that land files. */
  settle(isLast: boolean): Partial<Settlement> {
    let changes: Settlement['changes'];
    const hasChanged = this.#journals.size > 0;
    if (hasChanged) balanceReserve(this.store.stateDir);
    for (const [command, journal] of this.#journals) {
      if (!isLast) journal.newEpoch(this.commands.length > 1);
      const sealed = seal(
        journal,
        isLast ? 'ended' : 'paused',
        this.#returned.has(command) ? {} : { time: Date.now() },
      );
      if (command === this.commands.at(-1)) changes = summaryOf(sealed.changes, this.store.workspace);
      if (sealed.isOpen) continue;
      journal.close();
      this.#journals.delete(command);
    }
    for (const command of this.commands.slice(this.#returned.size)) this.#returned.add(command);
    if (hasChanged) sealAbandoned(this.store, this.settings);
    if (hasChanged) prune(this.store, this.settings, true);
    const notes = [...this.#notes];
    this.#notes.clear();
    return { changes, notes };
  }

  close(): void {
    for (const journal of this.#journals.values()) journal.close();
  }

  #giveJournal(pid: number): Answer {
    try {
      const journal = this.#journalOf(pid);
      return journal ? { descriptor: openSync(journal.directory, constants.O_RDONLY) } : 'go';
    } catch (error) {
      this.#notes.add(`Not every change can be undone, because the journal cannot be written: ${messageOf(error)}.`);
      return { errno: ENOSPC };
    }
  }

  /** A job is the command's during which its first process started. The shell itself acts for the latest command. */
  #commandOf(pid: number | undefined): CommandOrigin | undefined {
    if (this.commands.length < 2 || pid === undefined) return this.commands.at(-1);
    const owners = ancestryOf(pid, ({ name }) => name === 'agint-init').map(({ pid, startTime }) =>
      this.commands.findLast(({ since }) => since && (startTime - since.startTime || pid - since.pid) > 0),
    );
    return owners.findLast((owner) => owner) ?? this.commands.at(-1);
  }

  #journalOf(pid: number | undefined): StepJournal | undefined {
    const command = this.#commandOf(pid);
    if (!command || this.#journals.has(command)) return command && this.#journals.get(command);
    balanceReserve(this.store.stateDir);
    const journal = StepJournal.open(this.store, this.settings, command, !this.#returned.has(command));
    this.#journals.set(command, journal);
    journal.newEpoch(this.commands.length > 1);
    journal.add(hiddenRecords(this.rules.survey));
    return journal;
  }

  #goesUnkept(path: string, destroys: boolean, pid: number | undefined): boolean {
    const { settings } = this;
    if (settings.isRebuildable(path) || !(destroys || settings.isRequired)) return true;
    const refusal = this.#commandOf(pid)?.askToDestroy(path);
    if (refusal) this.#notes.add(refusal);
    return !refusal;
  }

  readonly #observe: EntryObserver = (path, name, change) => {
    const journal = this.#journalOf(this.#pid);
    const before = stateAt(name);
    if (!journal) return change();
    journal.add([['empty', path, before]]);
    // A copy, since it may not be replaced after all, and may have a writer.
    if (!journal.keep(name, before, false) && !this.#goesUnkept(path, true, this.#pid))
      throw Object.assign(new Error('it could not be kept for undo'), { code: 'EPERM' });
    let outcome: JournalRecord = ['failed', path];
    try {
      const result = change();
      if (result !== false) outcome = ['after', path, stateAt(name)];
      return result;
    } finally {
      journal.add([outcome]);
    }
  };
}
