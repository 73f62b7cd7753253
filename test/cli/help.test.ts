import { expect, it } from "vitest";
import { pasted } from "../docs/blocks.js";
import { certloom, run, tempDir } from "../harness/index.js";

it("lists every command, and gives the help of one by either spelling", async () => {
  const [all, byWord, byFlag, mistake] = await Promise.all(
    [["--help"], ["help", "renew"], ["renew", "--help"], ["renwe"]].map((args) => certloom(args)),
  );
  expect(all.stdout).toMatch(/^ {2}renew +Renew Certificates now$/m);
  expect(byWord.stdout).toContain("--new-key");
  expect(byWord.stdout).toBe(byFlag.stdout);
  expect(mistake).toMatchObject({ status: 2, stderr: expect.stringContaining("Did you mean renew?") });
});

it("completes commands, flags and their values in bash", async () => {
  const lines = [
    "re",
    "renew --new",
    "status -o ''",
    "ca-keys pu",
    "check ''",
    "status --output =",
    "help ren",
  ];
  const { script, options } = pasted([
    "source <(certloom completion bash)",
    ...lines.map(
      (line) =>
        `COMP_WORDS=(certloom ${line}); COMP_CWORD=$((\${#COMP_WORDS[@]} - 1)); _certloom; echo "\${COMPREPLY[*]}"`,
    ),
  ]);
  expect(await run("bash", [script], options)).toBe("renew revoke\n--new-key\njson\npurge\n\njson\nrenew\n");
});

it("completes in a zsh that has not loaded its completion system", async () => {
  const script = [
    "source <(certloom completion zsh)",
    "print $_comps[certloom]",
    // These two work only while a key press is handled, so the test prints what they are given.
    "compadd() { print -- $found }; _files() { print files }",
    ...["re", "status -o ''", "status --output=j", "check ''"].map(
      (line) => `words=(certloom ${line}); CURRENT=$#words; _certloom`,
    ),
  ];
  const { options } = pasted([], { HOME: tempDir() });
  expect(await run("zsh", ["-fc", script.join("\n")], options)).toBe(
    "_certloom\nrenew revoke\njson\n--output=json\nfiles\n",
  );
});

it("completes in fish, and offers files only where it has nothing else", async () => {
  const script = [
    "certloom completion fish | source",
    ...["e", "status -o ", "status --output=j", "ca-keys pu", "check e"].map(
      (line) => `echo (complete -C "certloom ${line}")`,
    ),
  ];
  const { options } = pasted([], { HOME: tempDir() });
  expect(await run("fish", ["--no-config", "-c", script.join("\n")], options)).toBe(
    "explain\njson\n--output=json\npurge\nexamples/\n",
  );
});
