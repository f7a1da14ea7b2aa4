import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Argument, type Command } from 'commander';
import { packageRoot } from '../../base/package.js';

export function register(program: Command): void {
  program
    .command('completion')
    .description('print the completion script for a shell')
    .addArgument(new Argument('<shell>').choices(['bash', 'zsh']))
    .action((shell: string) => {
      process.stdout.write(readFileSync(join(packageRoot, 'install/completions', `agint.${shell}`)));
    });

  // The scripts ask this, so they cannot fall behind the commands.
  program
    .command('complete', { hidden: true })
    .argument('[words...]')
    .action((words: string[]) => {
      const typed = words.at(-1) ?? '';
      for (const choice of choicesAfter(program, words.slice(0, -1), typed))
        if (choice.startsWith(typed)) console.log(choice);
    });
}

function choicesAfter(program: Command, words: string[], typed: string): string[] {
  const command = words.reduce(
    (parent, word) => parent.commands.find((child) => child.name() === word) ?? parent,
    program,
  );
  const help = command.createHelp();
  const options = help.visibleOptions(command);
  const awaiting = options.find(({ long, short, required }) => required && [long, short].includes(words.at(-1)));
  if (awaiting) return awaiting.argChoices ?? [];
  if (typed.startsWith('-')) return options.flatMap(({ long }) => long ?? []);
  return [
    ...help.visibleCommands(command).map((child) => child.name()),
    ...(command.registeredArguments[0]?.argChoices ?? []),
  ];
}
