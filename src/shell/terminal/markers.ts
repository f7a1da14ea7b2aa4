// dsh's persistent tool types each command as an `eval` between two markers. Its model sees only what is printed
// between them, so that is where our messages must go.
import { shellWord } from '../../base/quote.js';

const WORD = String.raw`\$'((?:[^'\\]|\\.)*)'`;
const MARKER = String.raw`\$'(__DSH_PERSISTENT_BASH_[\w:-]+)'`;
const STATUS = '__dsh_persistent_bash_status';
const WRAPPED = new RegExp(
  String.raw`^(printf '%s\\n' ${MARKER}; )eval -- ${WORD}; ${STATUS}=\$\?; printf '%s%s\\n' ${MARKER} "\$${STATUS}"$`,
  's',
);
const ESCAPES: Record<string, string> = { n: '\n', r: '\r' };

export interface DshMarkers {
  /** The model's own command, for the log. The whole line is what is judged. */
  shown: string;
  /** What to print in place of a command that did not run. */
  refusal(message: string, status: number): string;
  /** The line, made to print a notice ahead of the command's output. */
  withNotice(notice: string): string;
}

export function readMarkers(line: string): DshMarkers | undefined {
  const [, opening = '', start, command, end] = WRAPPED.exec(line) ?? [];
  if (command === undefined) return undefined;
  return {
    shown: command.replace(/\\(.)/g, (_, character: string) => ESCAPES[character] ?? character),
    refusal: (message, status) => `${start}\n${message}${end}${status}\n`,
    withNotice: (notice) =>
      notice === '' ? line : `${opening}builtin printf %s ${shellWord(notice)}; ${line.slice(opening.length)}`,
  };
}
