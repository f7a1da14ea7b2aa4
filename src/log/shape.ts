// Whether a parsed line has the keys that readers rely on. An edited log may hold anything.
import { z } from 'zod';
import type { LogRecord } from './entries.js';

const text = z.string();
const texts = z.array(text);
const maybeText = text.nullish();
const maybeTexts = texts.nullish();
const number = z.number();
const time = text.regex(/^\d{4}-/).refine((value) => Date.parse(value) >= 0);
const verdict = z.enum(['allow', 'ask', 'deny']);
const maybeList = (keys: z.ZodRawShape): z.ZodType => z.array(z.object(keys)).nullish();

const evidence = z.array(z.object({ words: text, resolved: text }));
const files = z.object({ added: maybeTexts, modified: maybeTexts, removed: maybeTexts }).nullish();
const changes = z.object({ added: number, modified: number, removed: number, paths: texts, files }).nullish();

const anyRecord = z.object({
  type: text,
  id: text,
  time,
  seq: number,
  of: maybeText,
  session: maybeText,
  quarantined: maybeList({ path: text, keptAt: maybeText, change: maybeText }),
});

const DECISION_TEXTS = 'shown client profile parent approval request waitsUntil machine user forks'.split(' ');
const decision = anyRecord.extend({
  decision: verdict,
  rules: z.array(z.object({ id: text, code: text, action: text, reason: text, advice: text, evidence })),
  cwd: text,
  boundary: text,
  places: z.object({ workspace: text }),
  arguments: maybeTexts,
  shadow: z.union([z.object({ error: text }), z.object({ decision: verdict, rules: texts })]).nullish(),
  redacted: number.nullish(),
  ...Object.fromEntries(DECISION_TEXTS.map((key) => [key, maybeText])),
});
const ofTool = decision.extend({ tool: text });
const ofExec = decision.extend({ executable: text, argv: texts });
const ofCommand = decision.extend({ command: text });

const OF_TYPE: Record<string, z.ZodType> = {
  outcome: anyRecord.extend({
    of: text,
    status: number.nullish(),
    signal: maybeText,
    error: maybeText,
    durationMs: number,
    programs: texts,
    masksOpened: maybeTexts,
    changes,
    lacked: maybeList({ kind: text, value: text.or(number) }),
    limit: z.object({ name: text, value: text }).nullish(),
  }),
  connection: anyRecord.extend({
    host: maybeText,
    port: number.nullish(),
    decision: maybeText,
    reason: maybeText,
    missingEntry: maybeText,
  }),
  'connection-ask': anyRecord.extend({ destination: text, workspace: text, waitsUntil: time }),
  undo: anyRecord.extend({ undoes: texts, changes }),
  'held-change': anyRecord.extend({ by: maybeText }),
  approval: anyRecord.extend({ of: text, by: text, expires: maybeText }),
  rejection: anyRecord.extend({ of: text, by: maybeText, reason: maybeText }),
};

export function isRecord(value: unknown): value is LogRecord {
  const record = Object(value);
  const ofSubject = 'tool' in record ? ofTool : 'executable' in record ? ofExec : ofCommand;
  const ofType =
    typeof record.type === 'string' && Object.hasOwn(OF_TYPE, record.type) ? OF_TYPE[record.type] : undefined;
  return (record.type === 'decision' ? ofSubject : (ofType ?? anyRecord)).safeParse(value).success;
}
