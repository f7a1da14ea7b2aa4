// Bash's own command line, read as bash reads it. A general option parser would get `-c -l TEXT` and `+o` wrong.

export interface Invocation {
  /** What to do; `operand` indexes the command text or the script's name among the arguments. */
  mode: 'help' | 'version' | 'command' | 'script' | 'stdin';
  operand: number;
  interactive: boolean;
  /** The options to hand on to bash, and those that they turn on, by their long names. */
  options: { words: string[]; enabled: string[] };
}

export class UsageError extends Error {}

const LETTERS: Readonly<Record<string, string>> = {
  a: 'allexport',
  b: 'notify',
  e: 'errexit',
  f: 'noglob',
  h: 'hashall',
  k: 'keyword',
  m: 'monitor',
  n: 'noexec',
  p: 'privileged',
  t: 'onecmd',
  u: 'nounset',
  v: 'verbose',
  x: 'xtrace',
  B: 'braceexpand',
  C: 'noclobber',
  E: 'errtrace',
  H: 'histexpand',
  P: 'physical',
  T: 'functrace',
  D: 'dump-strings',
  i: 'interactive',
  l: 'login',
  r: 'restricted',
};
const HANDED_ON = [
  'login',
  'posix',
  'restricted',
  'verbose',
  'noediting',
  'dump-strings',
  'dump-po-strings',
  'pretty-print',
];
// These choose files to run first, and none is ever run.
const DROPPED = ['norc', 'noprofile', 'debug', 'debugger'];
const DROPPED_WITH_FILE = ['rcfile', 'init-file'];

export function parseInvocation(args: string[]): Invocation {
  const words: string[] = [];
  const enabled = new Set<string>();
  const given = new Set<string>();
  let index = 0;

  for (; /^--?[a-z][a-z-]/.test(args[index] ?? ''); index++) {
    const word = args[index] as string;
    const name = word.replace(/^--?/, '');
    if (name === 'help' || name === 'version')
      return { mode: name, operand: index, interactive: false, options: { words, enabled: [] } };
    if (HANDED_ON.includes(name)) {
      words.push(`--${name}`);
      enabled.add(name);
    } else if (DROPPED_WITH_FILE.includes(name)) {
      if (++index === args.length) throw new UsageError(`${name}: option requires an argument`);
    } else if (!DROPPED.includes(name)) {
      if (word.startsWith('--')) throw new UsageError(`${word}: invalid option`);
      break;
    }
  }

  while (/^[-+]/.test(args[index] ?? '')) {
    const cluster = args[index++] as string;
    if (cluster === '-' || cluster === '--') break;
    const [sign = '-', ...letters] = cluster;
    for (const letter of letters) {
      given.add(letter);
      if (letter === 'c' || letter === 's') continue;
      const takesName = letter === 'o' || letter === 'O';
      const name = takesName ? args[index++] : LETTERS[letter];
      if (name === undefined)
        throw new UsageError(`${sign}${letter}: ${takesName ? 'option requires an argument' : 'invalid option'}`);
      words.push(`${sign}${letter}`, ...(takesName ? [name] : []));
      if (sign === '-') enabled.add(name);
      else enabled.delete(name);
    }
  }

  const hasOperand = index < args.length;
  if (given.has('c') && !hasOperand) throw new UsageError('-c: option requires an argument');
  const mode = given.has('c') ? 'command' : hasOperand && !given.has('s') ? 'script' : 'stdin';
  return { mode, operand: index, interactive: enabled.has('interactive'), options: { words, enabled: [...enabled] } };
}
