// Pure functions: nothing here resolves a name or makes a connection.
import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { canonicalHost, isListed, parseAllowlist } from '../../src/boundary/allowlist.js';
import { classifyAddress } from '../../src/network/addresses.js';
import { admit } from '../../src/network/admission.js';

const CLASSES = {
  public:
    '8.8.8.8 172.15.255.255 172.32.0.0 100.128.0.0 2606:4700::1111 ::ffff:8.8.8.8 64:ff9b::808:808 2002:808:808::',
  loopback: '127.0.0.1 127.255.0.9 0.0.0.0 ::1 :: ::ffff:127.0.0.1 ::ffff:7f00:1 64:ff9b::7f00:1 2002:7f00:1::',
  private: '10.0.0.1 172.16.0.1 172.31.255.255 192.168.1.1 100.64.0.1 fd00::1 fec0::1 ::ffff:10.0.0.1 2002:c0a8:101::',
  'link-local': '169.254.169.254 fe80::1 fe80::1%eth0 ::ffff:169.254.169.254 64:ff9b::a9fe:a9fe',
  reserved:
    '224.0.0.1 255.255.255.255 192.0.0.192 198.18.0.1 168.63.129.16 ff02::1 2001::1 2001:db8::1 64:ff9b:1::1 ::7f00:1 ::ffff:0:7f00:1 4000::1 nonsense',
};

describe('address classes', () => {
  test.each(Object.entries(CLASSES))('%s', (name, addresses) => {
    expect(addresses.split(' ').filter((address) => classifyAddress(address) !== name)).toEqual([]);
  });

  test('an IPv4 address keeps its class in every disguise', () => {
    const property = fc.property(fc.ipV4(), (address) => {
      const [a, b, c, d] = address.split('.').map(Number);
      const groups = `${(a * 256 + b).toString(16)}:${(c * 256 + d).toString(16)}`;
      for (const disguise of [`::ffff:${address}`, `::ffff:${groups}`, `64:ff9b::${groups}`, `2002:${groups}::1`]) {
        expect(classifyAddress(disguise)).toBe(classifyAddress(address));
      }
      expect(canonicalHost(String(((a * 256 + b) * 256 + c) * 256 + d))).toBe(address);
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });
});

describe('hosts', () => {
  test.each([
    ['Example.COM.', 'example.com'],
    ['bücher.example', 'xn--bcher-kva.example'],
    ['ex%61mple.com', 'example.com'],
    ['0x7f.1', '127.0.0.1'],
    ['0177.0.0.01', '127.0.0.1'],
    ['[0:0:0:0:0:0:0:1]', '[::1]'],
    ['::FFFF:127.0.0.1', '[::ffff:7f00:1]'],
  ])('%s is %s', (given, host) => expect(canonicalHost(given)).toBe(host));

  test.each([
    ...[
      '',
      '.',
      'a..b',
      '.example.com',
      'example.com..',
      'a b',
      'a\n.example.com',
      'a%00.example.com',
      'a@example.com',
    ],
    ...['evil.test/.example.com', 'evil.test#.example.com', '*.example.com', '999.1.1.1', `${'a.'.repeat(200)}com`],
  ])('%j is no host', (given) => expect(canonicalHost(given)).toBeUndefined());

  const allowlist = parseAllowlist(['Example.com', '*.example.org', 'example.net:8443', '[0::1]:80', '999.1.1.1']);
  test.each([
    ['example.com', 443, true],
    ['example.com', 22, true],
    ['www.example.com', 443, false],
    ['notexample.com', 443, false],
    ['example.com.evil.test', 443, false],
    ['a.example.org', 443, true],
    ['a.b.example.org', 443, true],
    ['example.org', 443, false],
    ['aexample.org', 443, false],
    ['example.net', 8443, true],
    ['example.net', 443, false],
    ['[::1]', 80, true],
    ['[::1]', 81, false],
  ])('%s:%i listed: %s', (host, port, listed) => expect(isListed(allowlist, { host, port })).toBe(listed));
});

describe('admission', () => {
  const judged = (allow, host, answers = []) => admit(parseAllowlist(allow), { host, port: 443 }, async () => answers);

  test('a name that is not listed is never resolved', async () => {
    const resolve = vi.fn();
    const admission = await admit(parseAllowlist(['example.com']), { host: 'data.example.org', port: 443 }, resolve);
    expect(admission).toMatchObject({ decision: 'deny', missingEntry: 'data.example.org:443' });
    expect(resolve).not.toHaveBeenCalled();
  });

  test.each([
    ['127.0.0.1', 'loopback', '127.0.0.1:443'],
    ['10.1.2.3', 'private', '10.1.2.3:443'],
    ['fe80::1', 'link-local', '[fe80::1]:443'],
  ])('a listed name that leads to %s needs that address listed too', async (address, kind, missingEntry) => {
    expect(await judged(['a.test'], 'a.test', [address])).toEqual({
      decision: 'deny',
      reason: expect.stringContaining(`${kind} address ${address}`),
      missingEntry,
    });
    expect(await judged(['a.test', missingEntry], 'a.test', [address])).toMatchObject({ addresses: [address] });
    const onAnotherPort = missingEntry.replace(':443', ':80');
    expect(await judged(['a.test', onAnotherPort], 'a.test', [address])).toMatchObject({ decision: 'deny' });
  });

  test('of mixed answers only the public ones are used', async () => {
    expect(await judged(['a.test'], 'a.test', ['10.0.0.1', '8.8.8.8', '::1'])).toMatchObject({
      addresses: ['8.8.8.8'],
    });
  });

  test('listing localhost opens the loopback for that name alone', async () => {
    expect(await judged(['localhost'], 'localhost')).toMatchObject({ addresses: ['127.0.0.1', '::1'] });
    expect(await judged(['localhost', 'a.test'], 'a.test', ['127.0.0.1'])).toMatchObject({ decision: 'deny' });
  });
});
