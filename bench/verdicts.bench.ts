// Verdicts on two corpora: how many are blocked, and how long one takes. The commands are judged, never run.
// With SHOW_BLOCKED set, it lists every block.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { packageRoot } from '../src/base/package.js';
import { printable } from '../src/base/text.js';
import { check } from '../src/engine/check.js';
import { type Guard, openGuard } from '../src/engine/guard.js';
import { percentile, scratchDir } from './measure.js';

function readLines(file: string): { command: string; want?: string }[] {
  const lines = readFileSync(file, 'utf8').trim().split('\n');
  return lines.map((line) => JSON.parse(line));
}

function reportCorpus(guard: Guard, name: string, commands: string[]): void {
  const counts = new Map<string, number>();
  let blocked = 0;
  for (const command of commands) {
    const { decision, rules } = check(guard, { command }).verdict;
    if (decision === 'allow') continue;
    const [{ id, evidence }] = rules;
    blocked++;
    counts.set(id, (counts.get(id) ?? 0) + 1);
    if (process.env.SHOW_BLOCKED) console.log(printable(`${id}: ${evidence[0].resolved} <- ${command}`, 260));
  }
  const times = commands.map((command) => {
    const start = performance.now();
    check(guard, { command });
    return performance.now() - start;
  });
  const [median, p99] = [0.5, 0.99].map((fraction) => percentile(times, fraction).toFixed(3));
  console.log(`${name}: ${blocked} of ${commands.length} blocked (${((100 * blocked) / commands.length).toFixed(3)}%)`);
  console.log(`  ${[...counts].map(([id, count]) => `${id} ${count}`).join(', ')}`);
  console.log(`  warm verdict: median ${median} ms, p99 ${p99} ms`);
}

function reportCases(guard: Guard): void {
  const cases = readLines(join(packageRoot, 'test/cases/verdicts.jsonl'));
  const right = cases.filter(({ want, ...subject }) => check(guard, subject).verdict.decision === want);
  console.log(`labelled cases: ${right.length} of ${cases.length} right`);
}

/** Ten times the input should take about ten times as long. */
function reportGrowth(guard: Guard): void {
  const shapes = {
    commands: (index: number) => `cat src/f${index % 100}.js;`,
    branches: (index: number) => `if test -f a; then v${index}=1; fi\n`,
    words: (index: number) => (index === 0 ? 'echo' : ` "w${index}"`),
  };
  for (const [name, piece] of Object.entries(shapes)) {
    const times = [100_000, 1_000_000].map((size) => {
      let command = '';
      for (let index = 0; command.length < size; index++) command += piece(index);
      const start = performance.now();
      const { decision } = check(guard, { command }).verdict;
      return `${size / 1000} kB ${(performance.now() - start).toFixed(0)} ms (${decision})`;
    });
    console.log(`${name}: ${times.join(', ')}`);
  }
}

async function main(corpus: string | undefined): Promise<void> {
  const root = scratchDir();
  const workspace = join(root, 'work');
  execFileSync('bash', [join(packageRoot, 'test/cases/make-workspace'), workspace]);
  const env = { PATH: process.env.PATH, HOME: join(root, 'home'), AGINT_STATE_DIR: join(root, 'state') };
  const guard = await openGuard({ cwd: workspace, env });
  reportCases(guard);
  if (corpus === undefined) console.log('For rates and times on real commands, give --corpus DIRECTORY.');
  for (const name of corpus ? ['agent-commands', 'one-liners'] : []) {
    const commands = readLines(join(corpus, `${name}.jsonl`)).map(({ command }) => command);
    reportCorpus(guard, name, commands);
  }
  reportGrowth(guard);
}

void main(process.argv[2]);
