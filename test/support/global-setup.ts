// Tests run the programs as an ordinary user too, who may be unable to read the checkout.
import { execFileSync, spawnSync } from 'node:child_process';
import { chmodSync, mkdirSync, mkdtempSync, realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

export default function setup() {
  const scratch = mkdtempSync(join(realpathSync(tmpdir()), 'agint-test-'));
  chmodSync(scratch, 0o755);
  let installed = join(import.meta.dirname, '../..');
  const asNobody = { uid: 65534, gid: 65534, cwd: '/' };
  if (process.getuid() === 0 && spawnSync('test', ['-r', join(installed, 'package.json')], asNobody).status !== 0) {
    const copy = join(scratch, 'package');
    mkdirSync(copy);
    const parts = ['package.json', 'bin', 'dist', 'install', 'rules', 'node_modules'];
    execFileSync('cp', ['-R', ...parts, copy], { cwd: installed });
    execFileSync('chmod', ['-R', 'a+rX', copy]);
    installed = copy;
  }
  const maker = join(import.meta.dirname, '../cases/make-workspace');
  execFileSync('bash', [maker, join(scratch, 'sample')], { env: { PATH: process.env.PATH, HOME: scratch } });
  process.env.AGINT_TEST_SCRATCH = scratch;
  process.env.AGINT_TEST_PACKAGE = installed;
  return () => {
    spawnSync('chmod', ['-R', 'u+rwX', scratch]);
    spawnSync('rm', ['-rf', scratch]);
  };
}
