// Work on many files that the monitor must ask about, at one size and at four times that.
import { agintBash, makeHost, makeWorkspace, runner, stopDaemon } from './startup-host.js';

const SIZES = [250, 1000];
const COMMIT = 'git add -A; git -c user.name=Bench -c user.email=bench@example.com commit -qm Start';
const KEY = String.raw`'-----BEGIN PRIVATE KEY-----\nMC4CAQAwBQYDK2VwBCIEI%043d\n-----END PRIVATE KEY-----\n'`;

/** `before` runs on the host, with the size in N. */
const WORK = [
  { name: "writing files with a secret's name", before: ':', command: 'for i in $(seq $N); do echo $i > $i.key; done' },
  {
    name: 'changing hard-linked files',
    before: 'mkdir a; for i in $(seq $N); do echo $i > a/$i; done; cp -al a b',
    command: 'chmod +x a/*; for f in a/*; do echo >> $f; echo >> $f; done',
  },
  {
    name: 'reading committed keys',
    before: `for i in $(seq $N); do printf -- ${KEY} $i > $i.txt; done; ${COMMIT}`,
    command: 'cat *.txt',
  },
  {
    name: 'git gc of branches beside five worktrees',
    before: `${COMMIT}; for i in $(seq 5); do git worktree add -q ../t$i; done
      seq -f 'create refs/heads/b%g HEAD' $N | git update-ref --stdin`,
    command: 'git gc -q',
  },
];

async function main(): Promise<void> {
  for (const { name, before, command } of WORK) {
    const times: string[] = [];
    for (const size of SIZES) {
      const [host, cwd] = [makeHost(), makeWorkspace(0)];
      const run = (...argv: string[]): Promise<void> => runner(host, cwd, argv, { env: { N: String(size) } })();
      await run('bash', '-ec', before);
      for (let i = 0; i < 2; i++) await run(agintBash, '-c', 'true');
      const start = performance.now();
      await run(agintBash, '-c', command);
      times.push(`${((performance.now() - start) / size).toFixed(1)} ms each among ${size}`);
      await stopDaemon(host);
    }
    console.log(`${name}: ${times.join(', ')}`);
  }
}

main();
