import { execFileSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';
import { afterAll, afterEach, expect, test, vi } from 'vitest';
import { makeWorld } from '../support/world.js';
import { editLines, logDecisions, logFiles, logOutcome } from './support.js';

const HOSTILE = "echo '</script><img src=x onerror=alert(1)><!-- script -->$& \u202e'";

const browser = await chromium.launch({
  executablePath: execFileSync('sh', ['-c', 'command -v chromium || command -v chromium-browser']).toString().trim(),
  args: ['--disable-quic'],
});
afterAll(() => browser.close());
afterEach(() => vi.useRealTimers());

async function openReport(world, ...args) {
  const file = join(world.root, 'report.html');
  expect(world.guard(['log', 'report', '-o', file, ...args]).status).toBe(0);
  expect(statSync(file).mode & 0o777).toBe(0o600);
  const page = await browser.newPage();
  const mishaps = [];
  for (const event of ['pageerror', 'dialog', 'console']) page.on(event, (what) => mishaps.push(what));
  page.on('request', (request) => request.isNavigationRequest() || mishaps.push(request.url()));
  await page.goto(pathToFileURL(file).href);
  return { page, mishaps, commands: () => page.locator('summary code').allTextContents() };
}

test('the report filters, explains a denial, loads nothing and keeps text as text', async () => {
  const world = makeWorld();
  const lenient = world.write('../lenient.yaml', 'extends: default\ndisabled_rules: [bash-read-secret]');
  vi.setSystemTime('2025-01-01T10:00:00Z');
  const [made] = await logDecisions(world, ['make test', HOSTILE], { AGINT_SESSION: 'one' });
  logOutcome(world, made, 2);
  vi.setSystemTime('2025-01-01T15:00:00Z');
  await logDecisions(world, ['cat .env', 'sudo ls'], { AGINT_SHADOW_BOUNDARY: lenient });
  vi.useRealTimers();
  const { page, mishaps, commands } = await openReport(world);
  const all = ['sudo ls', 'cat .env', HOSTILE.replace('\u202e', '\\u202e'), 'make test'];
  expect(await commands()).toEqual(all);
  expect(await page.textContent('#proof')).toBe('The log verifies: 5 records.');
  expect(await page.locator('summary').last().textContent()).toContain('exit 2');

  const filters = [
    [() => page.getByLabel('Denied').check(), ['sudo ls', 'cat .env']],
    [() => page.getByLabel('Search commands').fill('MAKE'), ['make test']],
    [() => page.getByLabel('Session').selectOption('one'), all.slice(2)],
    [() => page.getByLabel('Shadow differs').check(), ['cat .env']],
    [() => page.getByRole('button', { name: 'bash-bypass-sandbox' }).click(), ['sudo ls']],
    [() => page.getByTitle('15:00:00: 2 deny').click(), ['sudo ls', 'cat .env']],
  ];
  for (const [apply, expected] of filters) {
    await apply();
    expect(await commands()).toEqual(expected);
    await page.getByRole('button', { name: 'Clear' }).click();
    await page.locator('summary').nth(3).waitFor();
  }

  await page.locator('summary').nth(1).click();
  expect(await page.locator('details[open]').innerText()).toMatch(/is a secret.*work\/\.env.*Instead: .*would allow/s);
  expect(await page.textContent('details[open] mark')).toContain('.env');
  expect(mishaps).toEqual([]);
});

test('the report says when the log fails, when records are left out, and when there are none', async () => {
  const world = makeWorld({ empty: true });
  const empty = await openReport(world);
  expect(await empty.page.textContent('#period')).toContain('no records');

  await logDecisions(world, Array(205).fill('true'));
  editLines(logFiles(world.stateDir)[0], (lines) => lines.slice(1));
  const { page, commands, mishaps } = await openReport(world, '--last', '201');
  expect(await page.textContent('header')).toMatch(/left out: 3.*The log does not verify.*record 1/s);
  expect(await commands()).toHaveLength(200);
  await page.getByRole('button', { name: 'Show more' }).click();
  expect(await commands()).toHaveLength(201);
  expect([...empty.mishaps, ...mishaps]).toEqual([]);
});
