// The certificate authority for intercepted TLS. It is bundled apart, and loaded only where there are credentials.
import { createHash, generateKeyPairSync, type KeyObject, randomBytes, sign, X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';
import { AsnConvert, OctetString } from '@peculiar/asn1-schema';
import * as x509 from '@peculiar/asn1-x509';

export interface Authority {
  /** In PEM. */
  certificate: string;
  /** A server's certificate and key, in PEM. */
  issue(host: string): { cert: string; key: string };
}

const DAY_MS = 86_400_000;
const ECDSA_WITH_SHA256 = new x509.AlgorithmIdentifier({ algorithm: '1.2.840.10045.4.3.2' });
const COMMON_NAME = '2.5.4.3';

/** Its key exists only in this process's memory. */
export function createAuthority(): Authority {
  const own = newKeys();
  const issuer = nameOf(`agint-bash ${randomBytes(4).toString('hex')}`);
  const certify = (subject: x509.Name, key: KeyObject, extensions: x509.Extension[]): string => {
    const tbsCertificate = new x509.TBSCertificate({
      version: x509.Version.v3,
      serialNumber: Uint8Array.of(1, ...randomBytes(15)).buffer,
      signature: ECDSA_WITH_SHA256,
      issuer,
      subject,
      validity: new x509.Validity({ notBefore: daysFromNow(-1), notAfter: daysFromNow(365) }),
      subjectPublicKeyInfo: AsnConvert.parse(derOf(key), x509.SubjectPublicKeyInfo),
      extensions: new x509.Extensions([
        ...extensions,
        // Python verifies strictly, and wants both.
        extension(x509.id_ce_subjectKeyIdentifier, new x509.SubjectKeyIdentifier(idOf(key))),
        extension(
          x509.id_ce_authorityKeyIdentifier,
          new x509.AuthorityKeyIdentifier({ keyIdentifier: new x509.KeyIdentifier(idOf(own.publicKey)) }),
        ),
      ]),
    });
    const signature = sign('sha256', Buffer.from(AsnConvert.serialize(tbsCertificate)), own.privateKey);
    const signed = {
      tbsCertificate,
      signatureAlgorithm: ECDSA_WITH_SHA256,
      signatureValue: Uint8Array.from(signature).buffer,
    };
    return new X509Certificate(Buffer.from(AsnConvert.serialize(new x509.Certificate(signed)))).toString();
  };

  return {
    certificate: certify(issuer, own.publicKey, [
      extension(x509.id_ce_basicConstraints, new x509.BasicConstraints({ cA: true, pathLenConstraint: 0 }), true),
      extension(x509.id_ce_keyUsage, new x509.KeyUsage(x509.KeyUsageFlags.keyCertSign), true),
    ]),
    issue(host) {
      const { publicKey, privateKey } = newKeys();
      const name = new x509.GeneralName(isIP(host) ? { iPAddress: host } : { dNSName: host });
      const cert = certify(nameOf(host.slice(-64)), publicKey, [
        extension(x509.id_ce_subjectAltName, new x509.SubjectAlternativeName([name])),
        extension(x509.id_ce_keyUsage, new x509.KeyUsage(x509.KeyUsageFlags.digitalSignature), true),
        extension(x509.id_ce_extKeyUsage, new x509.ExtendedKeyUsage([x509.id_kp_serverAuth])),
      ]);
      return { cert, key: String(privateKey.export({ type: 'pkcs8', format: 'pem' })) };
    },
  };
}

const newKeys = () => generateKeyPairSync('ec', { namedCurve: 'P-256' });
const derOf = (key: KeyObject): Buffer => key.export({ type: 'spki', format: 'der' });
const idOf = (key: KeyObject): Buffer => createHash('sha256').update(derOf(key)).digest().subarray(0, 20);
const daysFromNow = (days: number): Date => new Date(Date.now() + days * DAY_MS);

function nameOf(utf8String: string): x509.Name {
  const attribute = new x509.AttributeTypeAndValue({
    type: COMMON_NAME,
    value: new x509.AttributeValue({ utf8String }),
  });
  return new x509.Name([new x509.RelativeDistinguishedName([attribute])]);
}

function extension(extnID: string, value: object, critical: boolean = false): x509.Extension {
  return new x509.Extension({ extnID, critical, extnValue: new OctetString(AsnConvert.serialize(value)) });
}
