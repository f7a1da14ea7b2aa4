// Stores each conversation's workspace. The hook is told where the person started the client; the launcher only gets
// a directory that the model may have chosen, so it reads what the hook stored.
import { rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { writePrivateFile } from '../base/files.js';
import { sha256 } from '../base/hash.js';
import { list, look, readText } from '../base/look.js';
import { type ClientPaths, type Environment, stateDirOf } from '../boundary/places.js';
import { type Client, TRAITS } from './client.js';
import { clientProcess } from './client-process.js';

const KEPT_MS = 30 * 24 * 3_600_000;

export interface Conversation {
  /** Where the client was started. */
  start: string;
  workspace: string;
  paths?: ClientPaths;
}

/** Gemini names no conversation to its shell, but holds one in each process. */
export function conversationId(client: Client, named: string | undefined, parent: number): string {
  return (TRAITS[client].conversation && named) || clientProcess(parent).id;
}

function fileOf(client: Client, id: string, env: Environment): string {
  return `${stateDirOf(env)}/conversations/${client}-${sha256(id).slice(0, 32)}.json`;
}

export function readConversation(client: Client, id: string, env: Environment): Conversation | undefined {
  const text = readText(fileOf(client, id, env));
  return text ? JSON.parse(text) : undefined;
}

export function noteConversation(client: Client, id: string, env: Environment, conversation: Conversation): void {
  const [file, text] = [fileOf(client, id, env), JSON.stringify(conversation)];
  if (readText(file) === text) return;
  for (const old of list(dirname(file)).map(({ name }) => `${dirname(file)}/${name}`)) {
    if ((look(old)?.mtimeMs ?? 0) < Date.now() - KEPT_MS) rmSync(old, { force: true });
  }
  writePrivateFile(file, text);
}
