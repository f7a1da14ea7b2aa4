import type { HereDoc, Redirect, Redirection } from '../../syntax/parse.js';
import { portsOf } from '../programs/loopback.js';
import { type Field, noteFile, noteSend, originOf, type Scope } from '../scope.js';
import { contentOf, Input, joined, type Stream, unknownStream } from '../streams.js';
import { expandQuoted, expandText, expandWords } from '../words/expand.js';
import type { Outcome } from './journal.js';

const SOCKET = /^\/dev\/(?:tcp|udp)\//;
const EXPANDABLE = /[$`'"\\*?[{(]|^~/;

/** Notes the files that redirections open, and acts with the input and output that they give. */
export function withRedirects(
  redirects: readonly Redirection[],
  outer: Scope,
  act: (inner: Scope) => Outcome,
): Outcome {
  if (redirects.length === 0) return act(outer);
  const scope: Scope = { ...outer };
  const sent: Stream[] = [];
  let socket: Field | undefined;
  for (const redirect of redirects) {
    const { descriptor, operator } = redirect;
    const standard = operator.startsWith('<') ? 0 : 1;
    const number = descriptor ? (descriptor.type === 'FileDescriptor' ? descriptor.value : undefined) : standard;
    if (descriptor?.type === 'FileDescriptorVariable') scope.walk.shell.assign(descriptor.name, unknownStream());
    let stream: Stream;
    let target: Field | undefined;
    if (redirect.type === 'Redirect') {
      target = openTarget(redirect, scope);
      stream = target ? contentOf(target.text, outer) : unknownStream;
    } else {
      const text =
        redirect.type === 'HereDoc'
          ? documentText(redirect, scope)
          : `${redirect.target ? expandText(redirect.target, scope) : ''}\n`;
      stream = () => text;
    }
    if (number === 0) scope.stdin = new Input(stream);
    if (number === 1) {
      socket = target && SOCKET.test(target.text) ? target : undefined;
      scope.stdout = socket && sent;
    }
  }
  const outcome = act(scope);
  if (socket) {
    const loopback = portsOf([socket.text.replace(SOCKET, '').replace('/', ':')]);
    noteSend(joined(sent)(), socket.origin, { ...scope, loopback });
  }
  // A redirection can fail.
  return outcome.succeeds && !outcome.left ? { ...outcome, succeeds: undefined } : outcome;
}

function openTarget(redirect: Redirect, scope: Scope): Field | undefined {
  const { operator, target } = redirect;
  const origin = originOf(redirect, scope);
  const files = expandWords(target ? [target] : [], scope)
    .filter(({ text }) => !(operator.endsWith('&') && /^\d*-?$/.test(text)))
    .map(({ text }) => ({ text: text === '-' ? './-' : text, origin }));
  for (const file of files) {
    if (operator === '>&' && EXPANDABLE.test(file.text)) {
      scope.walk.effects.push({ kind: 'unparseable', cause: "bash expands the word after '>&' twice", origin });
    }
    if (operator.startsWith('<')) noteFile('read', file, scope);
    if (operator.includes('>')) noteFile('write', file, scope);
  }
  return files[0];
}

function documentText({ body, delimiter, operator }: HereDoc, scope: Scope): string {
  let { text } = body;
  scope.walk.budget.spendOnText(text);
  if (body.parts) text = expandQuoted(body.parts, scope);
  else if (!delimiter?.quoted) text = text.replace(/\\([$`\\])|\\\n/g, '$1');
  return operator === '<<-' ? text.replace(/^\t+/gm, '') : text;
}
