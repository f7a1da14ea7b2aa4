// The report page in Chromium.
import { execFileSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';
import { afterAll, expect } from 'vitest';

export const rowWith = (page, text) =>
  page.locator('details', { has: page.locator('summary code', { hasText: text }) });

/** Starts a browser for this file of tests, and gives the function that opens a world's report in it. */
export async function reportOpener() {
  const browser = await chromium.launch({
    executablePath: execFileSync('sh', ['-c', 'command -v chromium || command -v chromium-browser']).toString().trim(),
    args: ['--disable-quic'],
  });
  afterAll(() => browser.close());
  return async (world, ...args) => {
    const file = join(world.root, 'report.html');
    const { status, stderr } = world.guard(['log', 'report', '-o', file, ...args]);
    expect(status, stderr).toBe(0);
    expect(statSync(file).mode & 0o777).toBe(0o600);
    const page = await browser.newPage();
    const mishaps = [];
    for (const event of ['pageerror', 'dialog', 'console']) page.on(event, (what) => mishaps.push(what));
    page.on('request', (request) => request.isNavigationRequest() || mishaps.push(request.url()));
    await page.goto(pathToFileURL(file).href);
    const commands = () => page.locator('summary code').allTextContents();
    const search = (text) => page.getByLabel('Search commands').fill(text).then(commands);
    return { page, mishaps, stderr, commands, search };
  };
}
