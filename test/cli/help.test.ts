import { expect, it } from "vitest";
import { pasted } from "../docs/blocks.js";
import { certloom, run } from "../harness/index.js";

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
  const lines = ["re", "renew --new", "status -o ''", "ca-keys pu", "check ''"];
  const { script, options } = pasted([
    "source <(certloom completion bash)",
    ...lines.map(
      (line) =>
        `COMP_WORDS=(certloom ${line}); COMP_CWORD=$((\${#COMP_WORDS[@]} - 1)); _certloom; echo "\${COMPREPLY[*]}"`,
    ),
  ]);
  expect(await run("bash", [script], options)).toBe("renew revoke\n--new-key\njson\npurge\n\n");
});
