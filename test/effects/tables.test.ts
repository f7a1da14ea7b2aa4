import { expect, test } from 'vitest';
import { z } from 'zod';
import { LANGUAGES } from '../../src/effects/programs/inline-code.js';
import { PRINTERS } from '../../src/effects/programs/printers.js';
import { SMALL_LANGUAGES } from '../../src/effects/programs/small-languages.js';
import { ROLES, TABLES } from '../../src/effects/programs/table.js';

const role = z.enum(ROLES);
const names = z.string().regex(/^\S+(?: \S+)*$/);
const roles = names.refine((text) => text.split(' ').every((name) => ROLES.includes(name)));
const flags = 'ordered singleDash bareOptions assigns separate recursive noFollow builtin detaches loads sends'.split(
  ' ',
);

const spec = z
  .strictObject({
    ...Object.fromEntries(flags.map((name) => [name, z.boolean()])),
    options: z.record(roles, names),
    settings: z.partialRecord(role, names),
    variables: z.partialRecord(role, names),
    joined: names,
    final: names,
    patterns: names,
    leading: z.array(role),
    operands: role,
    last: role,
    addresses: z.enum(['urls', 'request', 'host port', 'unknown']),
    reports: z.array(names.or(z.literal(''))),
    archive: z.literal('write'),
    when: z.lazy(() => table),
    subcommands: z.lazy(() => table),
    language: z.enum(Object.keys(LANGUAGES)),
    smallLanguage: z.enum(Object.keys(SMALL_LANGUAGES)),
    prints: z.enum(['', ...Object.keys(PRINTERS)]),
    handler: z.enum(['find', 'xargs', 'parallel', 'shell', 'push']),
  })
  .partial();
const table = z.record(names, spec);

test('the program tables have the documented form', () => {
  for (const programs of TABLES) expect(table.safeParse(programs).error).toBeUndefined();
});

test('no program is listed twice', () => {
  const programs = TABLES.flatMap(Object.keys).flatMap((key) => key.split(' '));
  expect(programs.filter((name, index) => programs.indexOf(name) !== index)).toEqual([]);
});

test('the table of file calls has the documented form', () => {
  const calls = z.record(names, z.enum(['name', 'read', 'write', 'remove', 'open', 'path', 'module', 'move', 'copy']));
  const language = z.strictObject({ comment: z.string(), calls, methods: calls.optional() });
  expect(z.record(z.string(), language).safeParse(LANGUAGES).error).toBeUndefined();
});
