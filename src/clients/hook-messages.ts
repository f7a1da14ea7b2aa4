// The clients' pre-tool messages and answers. Our plugins for dsh, opencode and pi speak as Claude Code does.

import { Failure, messageOf, unlessMalformed } from '../base/errors.js';
import { type Client, mapStrings, TRAITS } from './client.js';

export type Fields = Record<string, unknown>;

export interface HookToolCall {
  tool: string;
  input: unknown;
  cwd: string | undefined;
  conversation: string | undefined;
  /** The file in which the client keeps that conversation. */
  transcript: string | undefined;
  /** The whole message, for what only one client sends. */
  message: Fields;
}

/** Passing says nothing, so the client's own permission prompts still come. */
export type HookAnswer =
  | { action: 'pass'; advice?: string }
  | { action: 'ask' | 'deny'; reason: string }
  | { action: 'rewrite'; input: Fields };

const FIX = 'give it the JSON of one pre-tool message on standard input';

export function parseToolCall(text: string): HookToolCall {
  let message: Fields;
  try {
    message = Object(JSON.parse(text));
  } catch (error) {
    throw new Failure(`the hook message is not JSON: ${messageOf(error)}`, FIX);
  }
  // The later names are those of Copilot CLI, and of dsh's and opencode's own events.
  const tool = message.tool_name ?? message.toolName ?? message.name ?? message.tool;
  const given = message.tool_input ?? message.toolArgs ?? message.arguments ?? message.args ?? message.input;
  if (typeof tool !== 'string' || tool === '') throw new Failure('the hook message names no tool', FIX);
  if (given === undefined) throw new Failure(`the hook message has no input for ${tool}`, FIX);
  // Model APIs carry arguments as JSON text. Left so, the paths in them would go unjudged.
  const decoded = typeof given === 'string' && /^\s*\{/.test(given) && unlessMalformed(() => JSON.parse(given));
  const texts = [message.cwd, message.session_id ?? message.sessionId, message.transcript_path];
  const [cwd, conversation, transcript] = texts.map((value) => (typeof value === 'string' ? value : undefined));
  return { tool, input: decoded || given, cwd, conversation, transcript, message };
}

/** What to print: the client's template for this kind of answer, in which `$name` stands for that key of the answer. */
export function formatAnswer(client: Client, answer: HookAnswer): string {
  if (answer.action === 'pass' && !answer.advice) return '';
  const template = TRAITS[client].answers[answer.action === 'ask' ? 'deny' : answer.action];
  const filled = mapStrings(template, (text) => (text.startsWith('$') ? Reflect.get(answer, text.slice(1)) : text));
  return `${JSON.stringify(filled)}\n`;
}
