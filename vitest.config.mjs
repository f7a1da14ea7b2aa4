import { defineConfig } from 'vitest/config';
import { yamlAsModule } from './install/bundler.mjs';

export default defineConfig({
  plugins: [{ name: 'yaml', transform: (text, path) => (path.endsWith('.yaml') ? yamlAsModule(text) : undefined) }],
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: 'test/support/global-setup.ts',
    testTimeout: 120_000,
    hookTimeout: 120_000,
    teardownTimeout: 120_000, // removing the scratch installs takes a while
  },
});
