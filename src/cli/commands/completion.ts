import { Argument, Command } from "commander";
import type { CommandEntry } from "../commands.js";

type Commands = Readonly<Record<string, CommandEntry>>;

/** Each passes the words up to the cursor to `completion SHELL -- WORDS`, and completes a file name if that prints nothing. */
const SCRIPTS: Readonly<Record<string, string>> = {
  bash: `_certloom() {
  mapfile -t COMPREPLY < <(certloom completion bash -- "\${COMP_WORDS[@]:1:COMP_CWORD}")
}
complete -o default -F _certloom certloom`,
  zsh: `_certloom() {
  local -a found=(\${(f)"$(certloom completion zsh -- "\${(@)words[2,CURRENT]}")"})
  if (( $#found )); then compadd -a found; else _files; fi
}
(( $+functions[compdef] )) || { autoload -Uz compinit && compinit -i; }
compdef _certloom certloom`,
  fish: `function __certloom_has_candidates
  set -l typed (commandline -ct)
  set -g __certloom_found (certloom completion fish -- (commandline -opc)[2..] "$typed")
  set -q __certloom_found[1]
end
complete -c certloom -n __certloom_has_candidates -f -a '$__certloom_found'`,
};

/** `certloom completion`. */
export function completionCommand(commands: Commands): Command {
  return new Command("completion")
    .description("Print a completion script. Load it with: source <(certloom completion bash)")
    .addArgument(new Argument("<shell>").choices(Object.keys(SCRIPTS)))
    .argument("[words...]", "for the script itself: print what the last of these words may become")
    .action(async (shell: string, words: string[]) => {
      const lines = words.length === 0 ? [SCRIPTS[shell]] : await completions(commands, words);
      process.stdout.write(lines.map((line) => `${line}\n`).join(""));
    });
}

/** What the last of `words` may become. */
async function completions(commands: Commands, words: readonly string[]): Promise<readonly string[]> {
  const before = words.slice(0, -1);
  const typed = words.at(-1) ?? "";
  // bash makes three words of --flag=value. zsh and fish keep it as one, and replace all of it.
  if (typed === "=") return candidates(commands, [...words, ""]);
  const [, flag, value = ""] = /^(--[^=]+)=(.*)$/.exec(typed) ?? [];
  const found = flag
    ? (await candidates(commands, [...before, flag, value])).map((each) => `${flag}=${each}`)
    : await candidates(commands, words);
  return found.filter((each) => each.startsWith(typed));
}

async function candidates(
  commands: Commands,
  [name = "", ...words]: readonly string[],
): Promise<readonly string[]> {
  if (words.length === 0 || (name === "help" && words.length === 1)) return Object.keys(commands);
  if (!Object.hasOwn(commands, name)) return [];

  const top = await commands[name]?.load();
  const command = top?.commands.find((each) => words.slice(0, -1).includes(each.name())) ?? top;
  if (!command) return [];
  const options = command.createHelp().visibleOptions(command);
  const previous = words.slice(0, -1).findLast((word) => word !== "=");
  const awaitingValue = options.find(
    ({ long, short, required }) => required && previous && [long, short].includes(previous),
  );

  if (awaitingValue) return awaitingValue.argChoices ?? [];
  if (words.at(-1)?.startsWith("-")) return options.flatMap(({ long }) => long ?? []);
  return [
    ...command.commands.map((each) => each.name()),
    ...(command.registeredArguments[0]?.argChoices ?? []),
  ];
}
