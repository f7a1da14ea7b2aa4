// A large download through the proxy against a direct one, and what a network or a session adds to a command.
import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { promisify } from 'node:util';
import { packageRoot } from '../src/base/package.js';
import { interleave, percentile, scratchDir } from './measure.js';

const MEGABYTES = 500;
const ROUNDS = 5;
const [agintBash, agintGuard] = ['agint-bash', 'agint-guard'].map((name) => join(packageRoot, 'bin', name));
const CURL = ['-sS', '-o', '/dev/null', '-w', '%{size_download} %{time_total}'];

const root = scratchDir();
const cwd = join(root, 'work');
const plain = { PATH: process.env.PATH, HOME: join(root, 'home'), AGINT_STATE_DIR: join(root, 'state') };
const networked = { ...plain, AGINT_BOUNDARY: join(root, 'boundary.yaml') };

function secondsIn(report: string, megabytes: number): number {
  const [size, seconds] = report.split(' ').map(Number);
  if (size !== megabytes * 1e6) throw new Error(`the download was cut short: ${report}`);
  return seconds;
}

/** The command waits after the download, so that the peak memory of the process with the proxy can be read. */
async function proxied(options: string, url: string): Promise<{ report: string; peakMb: number }> {
  const command = `curl "$@" ${options} ${url}; read`;
  const child = spawn(agintBash, ['-c', command, 'bash', ...CURL], { cwd, env: { ...networked, AGINT_DAEMON: 'off' } });
  const [report] = await once(child.stdout, 'data');
  const [, peakKb] = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'));
  child.stdin.end();
  await once(child, 'close');
  return { report: String(report), peakMb: Math.round(Number(peakKb) / 1024) };
}

async function downloads(origin: string): Promise<void> {
  const url = `${origin}/${MEGABYTES}`;
  const ways = { 'plain HTTP': '', 'tunnel, as for HTTPS': '-p', 'tunnel, slow reader': '-p --limit-rate 100M' };
  console.log(`| ${MEGABYTES} MB | seconds | direct | ratio | peak memory | with 1 MB |\n|---|---|---|---|---|---|`);
  for (const [name, options] of Object.entries(ways)) {
    const [through, direct, peaks] = [[], [], []];
    for (let round = 0; round < (options.includes('limit') ? 1 : ROUNDS); round++) {
      const { report, peakMb } = await proxied(options, url);
      through.push(secondsIn(report, MEGABYTES));
      peaks.push(peakMb);
      const { stdout } = await promisify(execFile)('curl', [...CURL, ...options.split(' ').slice(1), url], {
        env: plain,
      });
      direct.push(secondsIn(stdout, MEGABYTES));
    }
    const [ours, theirs] = [through, direct].map((samples) => percentile(samples, 0.5));
    const { peakMb: floor } = await proxied(options, `${origin}/1`);
    const cells = [ours.toFixed(2), theirs.toFixed(2), `${(ours / theirs).toFixed(1)}×`];
    console.log(`| ${name} | ${cells.join(' | ')} | ${Math.max(...peaks)} MB | ${floor} MB |`);
  }
}

async function commands(): Promise<void> {
  const settings = { alone: plain, 'with a network': networked, 'in a session': { ...plain, AGINT_SESSION: 'bench' } };
  console.log(`\n| command | ${Object.keys(settings).join(' | ')} |\n|---|---|---|---|`);
  for (const command of ['true', 'for i in {1..200}; do /bin/true; done']) {
    const contenders = Object.entries(settings).map(([name, env]) => [
      name,
      () => execFileSync(agintBash, ['-c', command], { cwd, env }),
    ]);
    const times = await interleave(Object.fromEntries(contenders), 2 * ROUNDS);
    console.log(
      `| \`${command}\` | ${Object.values(times)
        .map((ms) => `${ms.toFixed(0)} ms`)
        .join(' | ')} |`,
    );
  }
}

async function main(): Promise<void> {
  const megabyte = Buffer.alloc(1e6);
  const server = createServer(({ url }, response) => {
    const count = Number(url.slice(1));
    Readable.from(Array(count).fill(megabyte)).pipe(response.setHeader('content-length', count * 1e6));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  mkdirSync(cwd);
  writeFileSync(networked.AGINT_BOUNDARY, `extends: default\nworkspace_permissions: {network: {allow: ['${host}']}}\n`);
  try {
    await downloads(`http://${host}`);
    await commands();
  } finally {
    server.close();
    execFileSync(agintGuard, ['session', 'stop', '--all'], { env: plain });
  }
}

main();
