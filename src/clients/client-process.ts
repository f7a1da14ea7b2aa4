// Finds the client's own process, whose directory and arguments the person chose and the model cannot.
import { readFileSync, readlinkSync } from 'node:fs';
import { PROCESS_GONE, unless } from '../base/expected.js';
import { ancestryOf, type ProcessEntry } from '../base/processes.js';

const GO_BETWEENS = ['sh', 'bash', 'dash', 'zsh', 'timeout'];

export interface ClientProcess {
  /** Names it for good. */
  id: string;
  /** Undefined or empty if the process does not let us look. */
  cwd(): string | undefined;
  argv(): string[];
}

/** `parent` started the hook or the launcher: it is the client, or a shell of the client's. */
export function clientProcess(parent: number): ClientProcess {
  const isClient = ({ name }: ProcessEntry): boolean => !GO_BETWEENS.includes(name);
  const { pid = parent, startTime = 0 } = ancestryOf(parent, isClient).find(isClient) ?? {};
  return {
    id: `${pid} ${startTime}`,
    cwd: () => unless(PROCESS_GONE, () => readlinkSync(`/proc/${pid}/cwd`)),
    argv: () => unless(PROCESS_GONE, () => readFileSync(`/proc/${pid}/cmdline`, 'utf8').split('\0').slice(0, -1)) ?? [],
  };
}
