import data from '../../rules/secrets.yaml';

export interface Login {
  file: string;
  variable?: string;
  host?: string;
  command?: string;
}

type Files =
  | 'env_files'
  | 'backups'
  | 'also_words'
  | 'templates'
  | 'settings'
  | 'git_settings'
  | 'source_files'
  | 'inner_folders'
  | 'key_examples';
type Programs = 'searchers' | 'archivers' | 'archives' | 'ignoring_clients';
type Browsers = 'browser_prefixes' | 'never_for_browsers' | 'browser_formats';
type CredentialWords =
  'credential' | 'credential_ending' | 'leading' | 'counting' | 'harmless_keys' | 'trailing' | 'identifier';

export const secretRules = data as Record<Files | Programs | Browsers, string[]> & {
  logins: Record<string, Login>;
  words: Record<CredentialWords | 'number' | 'choice' | 'path' | 'address', string[]>;
};
