// dsh's persistent tool types each command as an `eval` between two markers, and finds output and status by them.
const WORD = String.raw`\$'((?:[^'\\]|\\.)*)'`;
const MARKER = String.raw`\$'(__DSH_PERSISTENT_BASH_[\w:-]+)'`;
const STATUS = '__dsh_persistent_bash_status';
const WRAPPED = new RegExp(
  String.raw`^printf '%s\\n' ${MARKER}; eval -- ${WORD}; ${STATUS}=\$\?; printf '%s%s\\n' ${MARKER} "\$${STATUS}"$`,
);
const ESCAPES: Record<string, string> = { n: '\n', r: '\r' };

export interface Marked {
  /** The model's own command, for messages and the log. The whole line is what is judged. */
  shown?: string;
  /** What to print in place of a command that did not run. */
  frame(message: string, status: number): string;
}

export function readMarkers(line: string): Marked {
  const [, start, command, end] = WRAPPED.exec(line) ?? [];
  if (command === undefined) return { frame: (message) => message };
  return {
    shown: command.replace(/\\(.)/g, (_, character: string) => ESCAPES[character] ?? character),
    frame: (message, status) => `${start}\n${message}${end}${status}\n`,
  };
}
