import { commandEffects } from '../effects/command.js';
import type { CommandSubject } from '../policy/verdict.js';
import { check } from './check.js';
import type { Guard } from './guard.js';

/** Null is a word that cannot be known, and so could be any of the others. */
const RUN_OTHER_TEXT = ['source', '.', 'eval', 'trap', null];

/** Whether bash itself may run text beside the command's own, where the verdict could have missed a fork. */
export function mayRunUnseenCode(guard: Guard, subject: CommandSubject): boolean {
  const { cwd, facts } = check(guard, subject).situation;
  const effects = commandEffects(subject.command, { ...subject, cwd, facts, guarded: guard.policy.guarded });
  return effects.some((effect) => effect.kind === 'run' && RUN_OTHER_TEXT.includes(effect.argv[0] ?? null));
}
