import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';
import { yamlAsModule } from './install/bundler.mjs';

export default defineConfig({
  plugins: [{ name: 'yaml', transform: (text, path) => (path.endsWith('.yaml') ? yamlAsModule(text) : undefined) }],
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: 'test/support/global-setup.ts',
    // Most of a test's time is spent waiting for processes, so there are more workers than cores.
    maxWorkers: Number(process.env.AGINT_TEST_WORKERS) || availableParallelism() + 1,
    // A worker keeps the modules that it has loaded, which would otherwise take a tenth of the time.
    isolate: false,
    execArgv: ['--expose-gc'],
    setupFiles: 'test/support/between-files.ts',
    chaiConfig: { truncateThreshold: 3000 },
    testTimeout: 120_000,
    hookTimeout: 120_000,
    teardownTimeout: 120_000, // removing the scratch installs takes a while
  },
});
