import { execFileSync } from 'node:child_process';
import { appendFileSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from 'vitest';
import { appendRecord } from '../../src/log/append.js';
import { readRecords } from '../../src/log/read.js';
import { rowsOf } from '../../src/log/view/rows.js';
import { summarise } from '../../src/log/view/summary.js';
import { rowDetails, rowLine, summaryLines } from '../../src/log/view/text.js';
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
  expect(await empty.page.textContent('#proof.fail')).toContain('There is no log');

  await logDecisions(world, Array(205).fill('true'));
  editLines(logFiles(world.stateDir)[0], (lines) => lines.slice(1));
  const { page, commands, mishaps } = await openReport(world, '--last', '201');
  expect(await page.textContent('header')).toMatch(/left out: 3.*The log does not verify.*record 1/s);
  expect(await commands()).toHaveLength(200);
  await page.getByRole('button', { name: 'Show more' }).click();
  expect(await commands()).toHaveLength(201);
  expect(await page.locator('summary:focus').count()).toBe(1);
  expect([...empty.mishaps, ...mishaps]).toEqual([]);
});

describe("a day's work", () => {
  const world = makeWorld({ empty: true });
  const LONG = `echo ${'long '.repeat(2000)}needle`;
  const ids = {};
  beforeAll(async () => {
    vi.setSystemTime('2025-01-01T08:00:00Z');
    const [build, long] = await logDecisions(world, ['make', LONG], { AGINT_SESSION: 'one' });
    const connection = { type: 'connection', port: 443, session: null, of: build.record };
    appendRecord(world.stateDir, { ...connection, host: 'good.test', decision: 'allow' });
    appendRecord(world.stateDir, { ...connection, host: 'bad.test', decision: 'deny' });
    appendRecord(world.stateDir, { type: 'connection', host: 'job.test', port: 80, decision: 'allow', session: 'one' });
    await logDecisions(world, [{ executable: '/usr/bin/sudo', argv: ['sudo', 'ls'] }], {}, { parent: build.record });
    logOutcome(world, build, 2);
    vi.setSystemTime('2025-01-01T20:00:00Z');
    const [open, settled] = await logDecisions(world, ['git push -f origin main', 'git push -f origin master']);
    vi.useRealTimers();
    world.guard(['reject', settled.record], { env: { USER: 'ada' } });
    Object.assign(ids, { long: long.record, open: open.record });
  });
  const row = (page, text) => page.locator('details', { has: page.locator('summary code', { hasText: text }) });

  test('failures, periods, sessions and whole commands can be found', async () => {
    const { page, commands, mishaps } = await openReport(world);
    expect(await page.locator('#verdicts label').allTextContents()).toEqual([
      '8All',
      '2Allowed',
      '2Asked',
      '2Denied',
      '1Failed',
      '2Other',
    ]);
    const [refused, long] = ['refused a connection to bad.test:443', LONG.slice(0, 300)];
    const filters = [
      [() => page.getByLabel('Failed').check(), ['make']],
      [() => page.getByLabel('Denied').check(), ['exec /usr/bin/sudo ls', refused]],
      [() => page.getByLabel('Session').selectOption('one'), ['connected to job.test:80', long, refused, 'make']],
      [() => page.getByLabel('Search commands').fill('needle'), [long]],
      [() => page.getByLabel('Search commands').fill(ids.long), [long]],
      [
        () =>
          page
            .getByLabel('From')
            .fill('2025-01-01T09:00')
            .then(() => page.getByLabel('To', { exact: true }).fill('2025-01-01T20:00')),
        ['git push -f origin master', 'git push -f origin main'],
      ],
    ];
    for (const [apply, expected] of filters) {
      await apply();
      expect(await commands()).toEqual(expected);
      await page.getByRole('button', { name: 'Clear' }).click();
    }
    expect(await row(page, /^make$/).textContent()).toMatch(
      /1 exec refused.*refused by bash-bypass-sandbox.*connected to good\.test/s,
    );
    expect(await row(page, 'echo long').locator('summary').textContent()).toContain('no outcome');
    expect([await page.isVisible('#filtered'), mishaps]).toEqual([false, []]);
  });

  test('a filtered report says so, and still knows which ask is open', async () => {
    const { page } = await openReport(world, '--verdict', 'ask');
    expect(await page.innerText('#filtered')).toMatch(/filtered.*--verdict ask/);
    expect(await page.locator('.approve code').allTextContents()).toEqual([`agint-guard approve ${ids.open}`]);
    expect(await row(page, 'master').locator('summary').textContent()).toContain('settled: rejected by ada');
  });

  test('the keyboard keeps its place, and Back keeps the controls in step', async () => {
    const { page, commands } = await openReport(world);
    for (const selector of ['.bar:enabled', '.tally']) {
      await page.locator(selector).first().press('Enter');
      expect(await page.locator(`${selector}:focus`).getAttribute('aria-pressed')).toBe('true');
    }
    expect(await commands()).toEqual(['git push -f origin master', 'git push -f origin main']);
    const state = async () => [await page.getByLabel('Rule').inputValue(), (await commands()).length];
    await page.goto('about:blank');
    for (const expected of [
      ['bash-git-push-force-main', 2],
      ['', 7],
      ['', 8],
    ]) {
      await page.goBack();
      await expect.poll(state, { timeout: 30_000 }).toEqual(expected);
    }
  });

  test('on a phone a finger can hit each bar, and nothing overflows', async () => {
    const { page } = await openReport(world);
    await page.locator('summary').last().click();
    await page.setViewportSize({ width: 360, height: 700 });
    const narrowest = () =>
      page.evaluate(() => Math.min(...Array.from(document.querySelectorAll('.bar'), (bar) => bar.offsetWidth)));
    await expect.poll(narrowest, { timeout: 30_000 }).toBeGreaterThanOrEqual(24);
    expect(await page.locator('details[open]').count()).toBe(1);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
  });

  test('a file that cannot be written is explained', () => {
    expect(world.guard(['log', 'report', '-o', 'no/such.html'])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('its directory does not exist'),
    });
  });

  test('the banner has the warnings of verify', async () => {
    appendFileSync(logFiles(world.stateDir).at(-1), '{"type":"deci');
    const { page } = await openReport(world);
    expect(`${(await page.locator('#proof.warn p').allTextContents()).join('\n')}\n`).toBe(
      world.guard(['log', 'verify']).stdout,
    );
  });

  test('no value that an edit puts in a record crashes a view or the page', async () => {
    function* edits(value) {
      yield* [null, 7, 'text', [null], { toString: null }];
      if (typeof value !== 'object' || value === null) return;
      for (const key of Object.keys(value)) {
        for (const edit of edits(value[key])) yield Object.assign(structuredClone(value), { [key]: edit });
      }
    }
    const [file] = logFiles(world.stateDir);
    const records = [...readRecords(world.stateDir)].filter(({ command }) => command !== LONG);
    const lines = records.flatMap((record) => [...edits(record)].map((edit) => JSON.stringify(edit)));
    writeFileSync(file, `${readFileSync(file, 'utf8')}${lines.join('\n')}\n`);
    const rows = [...rowsOf(readRecords(world.stateDir))];
    const texts = [
      ...rows.map(rowLine),
      ...rows.flatMap(rowDetails),
      ...summaryLines(summarise(readRecords(world.stateDir))),
    ];
    expect(texts.filter((text) => typeof text !== 'string')).toEqual([]);
    const { page, mishaps } = await openReport(world);
    while (await page.isVisible('#more')) await page.click('#more');
    expect([await page.textContent('#proof.fail p'), mishaps]).toEqual(['The log does not verify.', []]);
  });
});
