/** What a check has against a change or a deployment. */
export interface Objection {
  code: string;
  reason: string;
  /** The way forward. */
  advice: string;
}

export interface GateFinding extends Objection {
  check: string;
}

/** What a step in the ledger comes to. */
export interface StepResult {
  yes: boolean;
  message: string;
}

export const yes = (message: string): StepResult => ({ yes: true, message });
export const no = (message: string): StepResult => ({ yes: false, message });
