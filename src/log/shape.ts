// Whether a parsed line has the keys that readers rely on. An edited log may hold anything.
import type { LogRecord } from './entries.js';

type Test = (value: unknown) => boolean;

const text: Test = (value) => typeof value === 'string';
const number: Test = (value) => typeof value === 'number';
const time: Test = (value) => /^\d{4}-/.test(text(value) ? String(value) : '') && Date.parse(String(value)) >= 0;
const verdict: Test = (value) => value === 'allow' || value === 'ask' || value === 'deny';
const optional =
  (test: Test): Test =>
  (value) =>
    value === undefined || value === null || test(value);
const either =
  (...tests: Test[]): Test =>
  (value) =>
    tests.some((test) => test(value));
const list =
  (test: Test): Test =>
  (value) =>
    Array.isArray(value) && value.every(test);

function object(members: Record<string, Test>): Test {
  const tests = Object.entries(members);
  return (value) =>
    typeof value === 'object' && value !== null && tests.every(([key, test]) => test(Reflect.get(value, key)));
}

const maybeText = optional(text);
const texts = list(text);
const evidence = list(object({ words: text, resolved: text }));
const files = optional(object({ added: optional(texts), modified: optional(texts), removed: optional(texts) }));
const changes = optional(object({ added: number, modified: number, removed: number, paths: texts, files }));

const COMMON = object({
  type: text,
  id: text,
  time,
  seq: number,
  of: maybeText,
  session: maybeText,
  quarantined: optional(list(object({ path: text, keptAt: maybeText, change: maybeText }))),
});

const decisionKeys = object({
  decision: verdict,
  rules: list(object({ id: text, code: text, action: text, reason: text, advice: text, evidence })),
  cwd: text,
  boundary: text,
  places: object({ workspace: text }),
  arguments: optional(texts),
  shadow: optional(either(object({ error: text }), object({ decision: verdict, rules: texts }))),
  redacted: optional(number),
  ...Object.fromEntries(
    ['shown', 'client', 'profile', 'parent', 'approval', 'request', 'waitsUntil', 'machine', 'user', 'forks'].map(
      (key) => [key, maybeText],
    ),
  ),
});

function hasSubject(record: object): boolean {
  const { tool, executable, argv, command } = record as Record<string, unknown>;
  return 'tool' in record ? text(tool) : 'executable' in record ? text(executable) && texts(argv) : text(command);
}

const OF_TYPE = new Map<string, Test>([
  ['decision', (record) => decisionKeys(record) && hasSubject(record as object)],
  [
    'outcome',
    object({
      of: text,
      status: optional(number),
      signal: maybeText,
      error: maybeText,
      durationMs: number,
      programs: texts,
      masksOpened: optional(texts),
      changes,
      lacked: optional(list(object({ kind: text, value: either(text, number) }))),
      limit: optional(object({ name: text, value: text })),
    }),
  ],
  [
    'connection',
    object({
      host: maybeText,
      port: optional(number),
      decision: maybeText,
      reason: maybeText,
      missingEntry: maybeText,
    }),
  ],
  ['connection-ask', object({ destination: text, workspace: text, waitsUntil: time })],
  ['undo', object({ undoes: texts, changes })],
  ['held-change', object({ by: maybeText })],
  ['approval', object({ of: text, by: text, expires: maybeText })],
  ['rejection', object({ of: text, by: maybeText, reason: maybeText })],
]);

export function isRecord(value: unknown): value is LogRecord {
  return COMMON(value) && OF_TYPE.get((value as LogRecord).type)?.(value) !== false;
}
