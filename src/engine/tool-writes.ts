// A file that an agent writes is no secret, whatever its name, and that holds for its tools as for its commands.
// The evidence is the call itself: if the client writes other bytes than it shows, the file stays a secret.
import { resolve } from 'node:path';
import { readRegular } from '../base/look.js';
import { realPath } from '../boundary/places.js';
import { toolUse } from '../effects/tool-call.js';
import { toolTable } from '../effects/tool-names.js';
import { OwnFiles } from '../paths/own-files.js';
import { Protection } from '../paths/protection.js';
import type { ToolSubject } from '../policy/verdict.js';
import type { Guard } from './guard.js';

const ADDED_FILE = /^\*\*\* Add File: (.+)\n((?:\+.*\n)*)/gm;

/** For a call that was allowed. */
export function noteOwnFiles({ boundary, places, cwd }: Guard, { tool, input }: ToolSubject): void {
  const { entry, isKnown, values } = toolUse(tool, input);
  if (!isKnown || !(entry?.patch || entry?.access?.includes('write'))) return;
  const { secrets } = Protection.of(boundary, places);
  const own = new OwnFiles(places, false);

  const edited = (path: string): string | undefined => {
    const olds = values(['old_string', 'old_str', 'old_text']);
    const news = values(['new_string', 'new_str', 'new_text']);
    const before = olds.length > 0 && own.has(path) ? readRegular(path)?.toString() : undefined;
    return before && olds.reduce((text, old, index) => text.replaceAll(old, () => news[index] ?? ''), before);
  };
  const added = values(entry.patch).flatMap((patch) => [...patch.matchAll(ADDED_FILE)]);
  const written = [
    ...values(toolTable.path_arguments).map((name) => ({ name, text: values(['content', 'file_text'])[0] })),
    ...added.map(([, name = '', lines = '']) => ({ name: name.trim(), text: lines.replace(/^\+/gm, '') })),
  ];
  own.add(
    written.flatMap(({ name, text }) => {
      const path = realPath(resolve(cwd, name.replaceAll('\0', '')));
      const content = secrets.paths.covers(path, () => false) ? (text ?? edited(path)) : undefined;
      return content === undefined
        ? []
        : { path, entry: { kind: 'file', content: Buffer.from(content), mode: 0 }, byGit: false };
    }),
  );
}
