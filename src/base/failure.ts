/** A failure that the user can mend. agint-bash exits 125 on it and agint-guard 2; nothing runs. */
export class Failure extends Error {
  override readonly name: string = 'Failure';
  readonly fix: string | undefined;

  constructor(problem: string, fix?: string) {
    super(problem);
    this.fix = fix;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function errorCode(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}
