// test/smoke/vm.sh runs this suite on other kernels. Running it here keeps it in step with the product.
import { dirname } from 'node:path';
import { expect, test } from 'vitest';
import { agintBash, makeWorld } from '../support/world.js';

test('the smoke suite passes', { timeout: 300_000 }, () => {
  const world = makeWorld({ empty: true });
  const env = { PATH: `${dirname(agintBash)}:${world.env.PATH}`, TMPDIR: world.root };
  const { status, stdout } = world.host(`${import.meta.dirname}/../smoke/smoke.sh`, [], { env });
  expect(stdout).toMatch(/^(?:ok .*\n){16,}$/);
  expect(status).toBe(0);
});
