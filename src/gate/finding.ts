/** What a check has against a change or a deployment. */
export interface Objection {
  code: string;
  reason: string;
  /** The way forward. */
  advice: string;
}

export interface Finding extends Objection {
  check: string;
}

/** What a step in the ledger comes to. */
export interface Answer {
  yes: boolean;
  message: string;
}

export const yes = (message: string): Answer => ({ yes: true, message });
export const no = (message: string): Answer => ({ yes: false, message });

const MOST_NAMED = 5;

/** Names for a sentence. A long list is cut. */
export function listed(names: readonly string[]): string {
  const rest = names.length - MOST_NAMED;
  return names.slice(0, MOST_NAMED).join(', ') + (rest > 0 ? ` and ${rest} more` : '');
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}
