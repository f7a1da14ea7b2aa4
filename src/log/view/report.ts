// One HTML file that needs nothing else. Its script and style are in install/report.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { packageRoot } from '../../base/package.js';
import { printable } from '../../base/text.js';
import { counted } from '../../base/wording.js';
import { isDecision } from '../entries.js';
import { jsonLine } from '../format.js';
import { describeFault, type Verification } from '../verify.js';
import { aboutOutcome, aboutRecord, aboutShadow, circumstances, shadowDiffers } from './describe.js';
import { lastOf, type Row } from './select.js';

const LONGEST_TEXT = 4000;

/** Line breaks and tabs do no harm on a page; other controls are shown as escapes. */
const visible = (text: string): string =>
  text.replace(/[^\n\t]+/g, (run) => printable(run)).slice(0, LONGEST_TEXT) + (text.length > LONGEST_TEXT ? '…' : '');

export function reportPage(rows: Iterable<Row>, most: number, { records, fault }: Verification): string {
  const { kept, total } = lastOf(rows, most);
  const data = {
    made: new Date().toISOString(),
    isIntact: !fault,
    proof: fault ? `The log fails: ${describeFault(fault)}` : `The log verified: ${counted(records, 'record')}`,
    omitted: total - kept.length,
    rows: kept.map(pageRow),
  };
  const asset = (name: string): string => readFileSync(join(packageRoot, 'install', 'report', name), 'utf8');
  const [style, script] = [asset('report.css'), asset('report.js')];
  const allowed = (source: string): string => `'sha256-${createHash('sha256').update(source).digest('base64')}'`;
  const parts: Record<string, string> = {
    policy: `<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src ${allowed(style)}; script-src ${allowed(script)}">`,
    style: `<style>${style}</style>`,
    data: `<script id="data" type="application/json">${jsonLine(data).replaceAll('<', '\\u003c')}</script>`,
    script: `<script type="module">${script}</script>`,
  };
  return asset('report.html').replace(/<!-- (\w+) -->/g, (_, name: string) => parts[name] ?? '');
}

function pageRow({ record, outcome }: Row): object {
  const text = visible(aboutRecord(record));
  if (!isDecision(record)) {
    return { time: record.time, kind: 'other', label: record.type, text, rules: [], fields: [['record', record.id]] };
  }
  return {
    time: record.time,
    kind: record.decision,
    label: record.approval ? 'approved' : record.decision,
    text,
    session: record.session ? printable(record.session) : undefined,
    outcome: outcome && printable(aboutOutcome(outcome), 60),
    shadow: shadowDiffers(record) ? printable(`shadow ${aboutShadow(record)}`, 80) : undefined,
    rules: record.rules.map(({ evidence, ...rule }) => ({
      ...rule,
      evidence: evidence.map(({ words, resolved }) => ({ words: visible(words), resolved: visible(resolved) })),
    })),
    fields: circumstances(record, outcome).map(([label, value]) => [label, visible(value)]),
  };
}
