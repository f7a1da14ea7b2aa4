import { basename } from 'node:path';
import type { Facts } from '../boundary/facts.js';
import type { Effect } from './effect.js';

/** What an exec that the supervisor holds would run. */
export function execEffects(executable: string, argv: string[], _context: { cwd: string; facts: Facts }): Effect[] {
  const words = argv.join(' ');
  const origin = { start: 0, end: words.length, words };
  const names = new Set([basename(executable), basename(argv[0] ?? executable)]);
  return [...names].map((program) => ({ kind: 'run', argv, program, detached: false, origin }));
}
