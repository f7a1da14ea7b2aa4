// One HTML file that needs nothing else. Its script and style are in install/report.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { packageRoot } from '../../base/package.js';
import { shellLine } from '../../base/quote.js';
import { printable } from '../../base/text.js';
import { Asks } from '../asks.js';
import { jsonLine } from '../format.js';
import { logLines } from '../lines.js';
import { seekAfter } from '../seek.js';
import { verifyLog } from '../verify.js';
import { proofOf } from './proof.js';
import { pageRows } from './report-rows.js';
import type { Row } from './rows.js';
import { type Filter, lastOf } from './select.js';

/** Commands are given whole, so the oldest rows are left out of a page that would be larger. */
const LARGEST_PAGE = 64 * 1024 * 1024;

export function reportPage(stateDir: string, rows: Iterable<Row>, most: number, filter: Filter): string {
  const { kept, total } = lastOf(rows, most);
  // An answer may have been filtered out, and still settles its ask.
  const asks = new Asks().read(kept[0] ? logLines(stateDir, seekAfter(stateDir, kept[0].record.seq - 1)) : []);
  const encoded: string[] = [];
  let size = 0;
  for (const row of kept.reverse()) {
    const json = pageRows(row, asks).map(safeJson).join(',');
    size += json.length;
    if (size > LARGEST_PAGE) break;
    encoded.push(json);
  }
  const { status, lines } = proofOf(verifyLog(stateDir), stateDir);
  const about = {
    made: new Date().toISOString(),
    proof: { status, lines: lines.map((line) => printable(line)) },
    filters: printable(
      shellLine(
        Object.entries(filter).flatMap(([name, value]) => [`--${name}`, ...(value === true ? [] : [String(value)])]),
      ),
    ),
    omitted: total - encoded.length,
  };

  const asset = (name: string): string => readFileSync(join(packageRoot, 'install', 'report', name), 'utf8');
  const [style, script] = [asset('report.css'), asset('report.js')];
  const allowed = (source: string): string => `'sha256-${createHash('sha256').update(source).digest('base64')}'`;
  const parts: Record<string, string> = {
    policy: `<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src ${allowed(style)}; script-src ${allowed(script)}">`,
    style: `<style>${style}</style>`,
    data: `<script id="data" type="application/json">{"about":${safeJson(about)},"rows":[${encoded.reverse().join(',')}]}</script>`,
    script: `<script type="module">${script}</script>`,
  };
  return asset('report.html').replace(/<!-- (\w+) -->/g, (_, name: string) => parts[name] ?? '');
}

function safeJson(value: unknown): string {
  return jsonLine(value).replaceAll('<', '\\u003c');
}
