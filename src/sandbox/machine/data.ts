import data from '../../../rules/machine.yaml';

export type Format = 'lines' | 'yaml' | 'toml' | 'xml';

export const machine = data as {
  system: string[];
  prefix: Record<'always' | 'shared' | 'marks' | 'crowded', string[]>;
  libraries: string[];
  caches: string[];
  settings: { files: string[]; format: Format; keys: string[] }[];
  variables: { prefix: string; keys: string[] }[];
  etc_files: Record<string, string>;
};
