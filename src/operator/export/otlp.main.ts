// OTLP over HTTP, by OpenTelemetry's own exporters. They are large, so this is a bundle of its own.
import { DiagLogLevel, diag } from '@opentelemetry/api';
import { OTLPLogExporter as JsonExporter } from '@opentelemetry/exporter-logs-otlp-http';
import { OTLPLogExporter as ProtobufExporter } from '@opentelemetry/exporter-logs-otlp-proto';
import { detectResources, envDetector, resourceFromAttributes } from '@opentelemetry/resources';

export interface Event {
  name: string;
  time: string;
  severity: keyof typeof SEVERITY_NUMBERS;
  body: string;
  attributes: Record<string, string | number | undefined>;
}

export interface Sender {
  /** Settles once the receiver has taken every event. */
  send(events: Event[]): Promise<void>;
  close(): Promise<void>;
}

export interface Destination {
  url: string;
  protocol: 'http/protobuf' | 'http/json';
  version: string;
  resource: Record<string, string>;
}

const SEVERITY_NUMBERS = { INFO: 9, WARN: 13, ERROR: 17 } as const;

const hrTime = (milliseconds: number): [number, number] => [
  Math.floor(milliseconds / 1000),
  (milliseconds % 1000) * 1e6,
];

/** Headers, certificates, compression and the timeout come from the OTEL_EXPORTER_OTLP_* variables. */
export function openSender({ url, protocol, version, resource: ours }: Destination): Sender {
  // The exporters call a batch sent when the receiver rejects part of it, or answers with a web page. They only warn.
  let warnings: unknown[][] = [];
  const warn = (...parts: unknown[]): unknown => warnings.push(parts);
  diag.setLogger({ error: warn, warn, info: warn, debug: warn, verbose: warn }, DiagLogLevel.WARN);

  const exporter = new (protocol === 'http/json' ? JsonExporter : ProtobufExporter)({ url });
  const resource = resourceFromAttributes(ours).merge(detectResources({ detectors: [envDetector] }));
  const instrumentationScope = { name: 'agint-bash', version };
  if (warnings.length > 0) throw new Error(String(warnings[0]?.join(' ')));
  return {
    close: () => exporter.shutdown(),
    async send(events) {
      warnings = [];
      const records = events.map(({ name, time, severity, body, attributes }) => ({
        ...{ resource, instrumentationScope, body, eventName: name, droppedAttributesCount: 0 },
        ...{ hrTime: hrTime(Date.parse(time)), hrTimeObserved: hrTime(Date.now()) },
        ...{ severityText: severity, severityNumber: SEVERITY_NUMBERS[severity] },
        attributes: Object.fromEntries(Object.entries(attributes).filter(([, value]) => value !== undefined)),
      }));
      const { code, error } = await new Promise<{ code: number; error?: Error }>((resolve) =>
        exporter.export(records, resolve),
      );
      if (code !== 0) throw error ?? new Error('the export failed');
      const said = warnings.map((parts) => parts.filter((part) => typeof part === 'string').join(' ')).join(' ');
      if (/"rejectedLogRecords":"?[1-9]/.test(said))
        throw new Error(`it rejected some records: ${said.slice(said.indexOf('{'))}`);
      const reply = warnings.flat().find((part) => part instanceof Uint8Array);
      const isWebPage = said.includes("token '<'") || /^\s*</.test(Buffer.from(reply ?? []).toString());
      if (isWebPage) throw new Error('its answer is a web page, not OTLP');
    },
  };
}
