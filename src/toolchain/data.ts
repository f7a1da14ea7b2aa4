import data from '../../rules/machine.yaml';

export type Format = 'lines' | 'yaml' | 'toml' | 'xml' | 'none';

export const machine = data as {
  system: string[];
  prefix: Record<'always' | 'data' | 'shared' | 'marks' | 'crowded', string[]>;
  libraries: string[];
  moved_by: Record<string, string[]>;
  homes: Record<string, string>;
  url_records: Record<string, { records: string; changes: string }>;
  unremarked: string[];
  caches: string[];
  settings: { files: string[]; installed?: string[]; format: Format; keys: string[] }[];
  variables: { prefix: string; keys: string[] }[];
  etc_files: Record<string, string>;
};
