// What a session has to tell while no command is there to hear it. It waits in a file, for the next session if need be.

import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { UNWRITABLE, unless } from '../../base/expected.js';
import { look, readText } from '../../base/look.js';
import { SOCKET_SUFFIX } from './sockets.js';

const SUFFIX = '.news';
const LONGEST_NEWS = 8192;
const KEPT_FOR_MS = 7 * 24 * 3600 * 1000;

export class News {
  private readonly file: string;
  private waiting: string;
  private lastWords = '';

  constructor(socketPath: string) {
    this.file = socketPath.slice(0, -SOCKET_SUFFIX.length) + SUFFIX;
    removeOldNews(dirname(socketPath));
    this.waiting = readText(this.file) ?? '';
  }

  add(text: string): void {
    if (this.waiting.length < LONGEST_NEWS) this.save(this.waiting + text, this.lastWords);
  }

  /** Sets what the next session is to say, should this one end now. */
  setLastWords(text: string): void {
    this.save(this.waiting, text);
  }

  take(): string {
    const { waiting } = this;
    this.save('', this.lastWords);
    return waiting;
  }

  private save(waiting: string, lastWords: string): void {
    if (waiting === this.waiting && lastWords === this.lastWords) return;
    [this.waiting, this.lastWords] = [waiting, lastWords];
    const text = waiting + lastWords;
    unless(UNWRITABLE, () => (text ? writeFileSync(this.file, text, { mode: 0o600 }) : rmSync(this.file)));
  }
}

/** Most names are never used again, since each conversation has its own. */
function removeOldNews(directory: string): void {
  for (const file of readdirSync(directory).map((name) => join(directory, name))) {
    const age = Date.now() - (look(file)?.mtimeMs ?? Date.now());
    if (file.endsWith(SUFFIX) && age > KEPT_FOR_MS) rmSync(file, { force: true });
  }
}
