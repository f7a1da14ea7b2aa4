// The effects of each role that an argument can have.
import { posix } from 'node:path';
import { isKnown, UNKNOWN } from '../../syntax/unknown.js';
import type { Access, Origin } from '../effect.js';
import { absolute, type Field, type FileDetails, noteFile, noteSend, type Scope } from '../scope.js';
import { contentOf } from '../streams.js';
import type { Arguments } from './arguments.js';
import { loopbackPorts } from './loopback.js';
import type { Role } from './table.js';

const URL_SCHEME = /^[a-z][a-z\d+.-]{0,30}:\/\//i;
const FILE_URL = /^file:(?:\/\/[^/]*)?(\/[^?#]*)/i;
const REMOTE = /^[^/]+:/;
const LOOKS_LIKE_PATH = /^(?=[^/]*\/|\.)\S+$/;
/** A setting, or a label such as Bazel's `//app:test` and `//app/...`. */
const NO_LOCAL_PATH = /^[\w.-]+=|^\/\/.*(?::|\/\.\.\.$)/;

/** One argument being judged. */
interface Use {
  field: Field;
  parsed: Arguments;
  scope: Scope;
  /** The path as seen from the directory that the program's own options chose. */
  locate(text: string): string;
  touch(access: Access, text?: string, details?: FileDetails): void;
}

const EFFECTS: Partial<Record<Role, (use: Use) => void>> = {
  // The slash of `*/` picks directories; it is not meant to lead through a symlink.
  name: ({ field: { text, withSiblings }, touch }) =>
    touch('name', withSiblings ? text.replace(/\/$/, '') : text, { recursive: false }),
  read: ({ touch }) => touch('read'),
  program: ({ touch }) => touch('read'),
  write: ({ touch }) => touch('write'),
  create: ({ field, scope, locate, touch }) => touch(kindOf(locate(field.text), scope) === null ? 'write' : 'name'),
  edit: ({ touch }) => {
    touch('read');
    touch('write');
  },
  remove: ({ touch }) => touch('remove', undefined, { noFollow: true }),
  move: ({ touch }) => {
    touch('read', undefined, { noFollow: true, recursive: true });
    touch('remove', undefined, { noFollow: true, recursive: true });
  },
  link,
  destination,
  // Tar opens its archive before it changes directory.
  archive: ({ field, parsed, scope }) => noteFile(parsed.spec.archive ?? 'read', field, scope),
  any: guess,
  package: (use) => LOOKS_LIKE_PATH.test(use.field.text) && guess(use, 'read'),
  target: (use) => !NO_LOCAL_PATH.test(use.field.text) && EFFECTS.package?.(use),
  revision,
  glob,
  sent: ({ field, scope }) => noteSend(field.text, field.origin, scope),
  login: ({ field: { text, origin }, scope }) =>
    noteSend(`password=${text.slice(text.indexOf(':') + 1)}`, origin, scope),
  url,
  download,
  data,
  upload: (use) => upload(use, use.field.text),
  remote: ({ field, parsed, touch }) => {
    const leaves = parsed.values.some(({ role, field: { text } }) => role === 'destination' && REMOTE.test(text));
    if (!REMOTE.test(field.text)) touch('read', undefined, { sent: leaves });
  },
};

export function applyRoles(parsed: Arguments, origin: Origin, outer: Scope): void {
  const { spec, values } = parsed;
  const scope = spec.addresses ? { ...outer, loopback: loopbackPorts(parsed) } : outer;
  let base = '';
  const locate = (text: string): string => (base === '' || text === '' ? text : absolute(text, base));
  for (const { role, field } of values) {
    if (role === 'directory') {
      base = locate(field.text);
      scope.walk.budget.spendOnText(base);
      noteFile('name', { ...field, text: base }, scope);
    }
    const touch: Use['touch'] = (access, text = field.text, details = {}) => {
      if (text === '-') return;
      const located = { text: locate(text), origin: field.origin, withSiblings: field.withSiblings };
      noteFile(access, located, scope, {
        recursive: details.recursive ?? spec.recursive,
        noFollow: details.noFollow ?? spec.noFollow,
        sent: details.sent,
        keepsName: details.keepsName,
      });
    };
    EFFECTS[role]?.({ field, parsed, scope, locate, touch });
  }
  if (spec.sends) noteOutbound(origin, scope);
}

/** Whatever was read to make this command's words or input leaves with it. */
function noteOutbound(origin: Origin, scope: Scope): void {
  const { effects, budget } = scope.walk;
  const feeding = effects.slice(scope.fedFrom ?? effects.length);
  budget.spend(feeding.length / 16);
  for (const effect of feeding) if (effect.kind === 'file' && effect.access === 'read') effect.sent ??= true;
  const input = scope.stdin.rest();
  budget.spendOnText(input);
  if (input !== UNKNOWN) noteSend(input, origin, scope);
}

function url({ field, scope, touch }: Use): void {
  const path = /^\.{0,2}\//.test(field.text) ? field.text : fileOfUrl(field.text);
  if (path === undefined) noteSend(field.text, field.origin, scope);
  else touch('read', path);
}

/** A URL that is saved under its last name. */
function download(use: Use): void {
  url(use);
  const { flags } = use.parsed;
  const directory = flags.get('--output-dir') ?? flags.get('--directory-prefix') ?? flags.get('-P') ?? '.';
  const [address = ''] = use.field.text.replace(URL_SCHEME, '').split(/[?#]/, 1);
  const name = address.includes('/') ? address.slice(address.lastIndexOf('/') + 1) : '';
  if (name !== '') use.touch('write', `${directory}/${name}`, { keepsName: true });
}

function fileOfUrl(text: string): string | undefined {
  const [, path] = FILE_URL.exec(text) ?? [];
  return path?.replace(/%([\da-f]{2})/gi, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16) || 0x3f));
}

/** An argument of unknown meaning is a path if it is written like one, or names something that exists. */
function guess({ field, scope, locate, touch }: Use, access: Access = 'any'): void {
  const value = field.text.replace(/^[\w.-]+=/, '').replace(/^@(?![\w-]+\/)/, '');
  const path = fileOfUrl(value) ?? value;
  if (path === '' || path.length > 1024 || URL_SCHEME.test(path)) return;
  if (LOOKS_LIKE_PATH.test(path) || kindOf(locate(path), scope) !== null) touch(access, path);
}

function kindOf(path: string, { walk: { facts, shell } }: Scope, follow = false): string | null {
  const full = absolute(path, shell.directory);
  return isKnown(full) ? facts.kind(follow ? facts.realPath(full) : full) : null;
}

/** `REV:path` is a file in git's objects, and `:!pattern` excludes. */
function revision({ field: { text }, touch }: Use): void {
  if (!/^:(?:[!^]|\([^)]*exclude)/.test(text)) touch('read', text.replace(/^(?::\([^)]*\)|:\d:|[^:]*:\/?)/, ''));
}

/** A filter on the files to read counts as the name that it spells out: `.env*` and `*.key` ask for secrets. */
function glob({ field: { text }, parsed, touch }: Use): void {
  if (parsed.spec.operands !== 'read' || text.startsWith('!')) return;
  touch('read', text.slice(text.lastIndexOf('/') + 1).replace(/\*$/, ''), { recursive: false });
}

/** Text to send, in which `@file` or `name=@file` stands for a file's content. */
function data(use: Use): void {
  const { field, scope } = use;
  const [, path] = /^(?:[\w.[\]-]+=?@|[\w.[\]-]+=<|@)([^;]+)/.exec(field.text) ?? [];
  if (path === undefined) noteSend(field.text, field.origin, scope);
  else upload(use, path);
}

function upload({ field, scope, touch }: Use, path: string): void {
  touch('read', path, { sent: true });
  if (scope.walk.pipes.has(path)) noteSend(contentOf(path, scope)(), field.origin, scope);
}

const SOURCES: Role[] = ['read', 'move', 'link', 'remote'];

/** The target of a copy, move or link: the path itself, or the sources' names within it if it is a directory. */
function destination({ field: { text }, parsed, scope, locate, touch }: Use): void {
  const { flags, operands, values, spec } = parsed;
  if (text === '' || (spec.operands === 'remote' && REMOTE.test(text))) return;
  const isDirectory = text.endsWith('/') || kindOf(locate(text), scope, true) === 'directory';
  const operandSet = new Set(operands);
  const sources = values.filter(({ role, field }) => SOURCES.includes(role) && operandSet.has(field));
  const isInto = isDirectory && !flags.has('-T') && !flags.has('--no-target-directory');
  if ([...flags.keys()].some((flag) => flag.startsWith('--del'))) touch('remove', text, { recursive: true });
  for (const { role, field } of isInto ? sources : sources.slice(0, 1)) {
    const takesContents = !isInto || (role === 'remote' && field.text.endsWith('/'));
    const target = takesContents ? text : `${text}/${posix.basename(field.text)}`;
    touch('write', target, {
      recursive: false,
      noFollow: role === 'move' || role === 'link',
      keepsName: !takesContents,
    });
    if (spec.recursive) overwriteWithin(locate(field.text), locate(target), touch, scope);
  }
}

/** Copying a tree over one that exists replaces the files that both have. */
function overwriteWithin(source: string, target: string, touch: Use['touch'], scope: Scope): void {
  const { facts, shell, budget } = scope.walk;
  const pending = [[absolute(source, shell.directory), absolute(target, shell.directory)] as const];
  for (const [from, to] of pending) {
    if (budget.isLow || kindOf(to, scope) !== 'directory' || kindOf(from, scope) !== 'directory') continue;
    const existing = new Set(facts.entries(to));
    for (const name of facts.entries(from).filter((entry) => existing.has(entry))) {
      budget.spend(64);
      touch('write', `${to}/${name}`, { recursive: false });
      pending.push([`${from}/${name}`, `${to}/${name}`]);
    }
  }
}

/** A link gives its target's content a new name. With one operand, that name is made here. */
function link({ field: { text }, parsed, touch }: Use): void {
  touch('read');
  const hasDestination = parsed.values.some(({ role }) => role === 'destination');
  if (!hasDestination) touch('write', posix.basename(text), { noFollow: true });
}
