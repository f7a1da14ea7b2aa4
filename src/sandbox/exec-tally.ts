// Counts a command's execs, for its outcome record.
import type { Part } from './part.js';

const [MOST_PROGRAMS, LONGEST_PROGRAM] = [64, 256];

export function execTally(): Part {
  let [programs, execCount] = [new Set<string>(), 0];
  return {
    renew() {
      [programs, execCount] = [new Set(), 0];
    },
    beforeExec({ executable }) {
      execCount++;
      if (programs.size < MOST_PROGRAMS) programs.add(executable.slice(0, LONGEST_PROGRAM));
    },
    settle: () => ({ programs: [...programs], execCount }),
  };
}
