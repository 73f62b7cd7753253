import { userInfo } from "node:os";
import { Command } from "commander";
import { CertificateRequest } from "../../api/cert-manager/certificate-request.js";
import { keyOf, type ObjectRef } from "../../api/object.js";
import { type Decision, decisionOn, decisionPatch } from "../../api/policy/approval.js";
import { messageOf } from "../../runtime/log.js";
import { whoAmI } from "../../store/access.js";
import type { Store } from "../../store/store.js";
import { failedWith } from "../../store/store-error.js";
import { systemClock } from "../../time/clock.js";
import { addConnectFlags, type ConnectFlags, withStore } from "../connect.js";
import { EXIT } from "../exit.js";
import { printable, printJson } from "../output/print.js";
import { requestJson, requestText } from "../output/request-report.js";

const MOST_ATTEMPTS = 10;

interface DecisionFlags extends ConnectFlags {
  readonly reason: string;
  readonly message: string;
}

/** What became of one request. */
interface Report extends ObjectRef {
  readonly result: "approved" | "denied" | "unchanged" | "failed";
  readonly message?: string;
  /** The request that was decided on, as it was read. */
  readonly request?: CertificateRequest;
}

const WORDS = {
  Approved: {
    verb: "approve",
    done: "approved",
    about: "Approve CertificateRequests, so that they are signed.",
  },
  Denied: { verb: "deny", done: "denied", about: "Deny CertificateRequests, so that they are never signed." },
} as const;

/** `certloom approve` or `certloom deny`. */
export function decisionCommand(type: Decision["type"]): Command {
  const { verb, about } = WORDS[type];
  const command = new Command(verb)
    .description(about)
    .argument("<names...>", `the CertificateRequests to ${verb}`)
    .option("--reason <word>", "who or what decided", "ManualDecision")
    .option("--message <text>", "why", `${type} with certloom ${verb}`);

  return addConnectFlags(command, { allNamespaces: false }).action((names: string[], flags: DecisionFlags) =>
    withStore(flags, [CertificateRequest], async ({ store, namespace }) => {
      // A folder has no users of its own, so there it is whoever runs the command.
      const username = flags.state === undefined ? (await whoAmI(store))?.username : localUser();
      const by = username ? ({ kind: "user", username } as const) : undefined;
      const decision = { type, reason: flags.reason, message: flags.message, by };
      const requests: Report[] = [];
      for (const name of names) {
        const ref = { namespace, name };
        const failed = (error: unknown): Report => ({ ...ref, result: "failed", message: messageOf(error) });
        requests.push(await decideOn(store, ref, decision).catch(failed));
      }

      if (flags.output === "json")
        printJson({ requests: requests.map((each) => reportJson(each, username)) });
      else for (const report of requests) print(report, username);
      process.exitCode = requests.some(({ result }) => result === "failed") ? EXIT.notWell : EXIT.ok;
    }),
  );
}

async function decideOn(store: Store, ref: ObjectRef, decision: Decision): Promise<Report> {
  const { done } = WORDS[decision.type];
  for (let attempt = 1; ; attempt += 1) {
    const request = await store.get(CertificateRequest, ref);
    if (!request) throw new Error("there is no such request");

    const earlier = decisionOn(request);
    if (earlier?.type === decision.type) return { ...ref, result: "unchanged", message: `already ${done}` };
    if (earlier) throw new Error(`it is already ${earlier.type.toLowerCase()}, and that is final`);
    try {
      const patch = decisionPatch(request, decision, systemClock.now());
      await store.patch(CertificateRequest, ref, patch, { subresource: "status" });
      return { ...ref, result: done, request };
    } catch (error) {
      if (!failedWith(error, "Conflict") || attempt === MOST_ATTEMPTS) throw error;
    }
  }
}

/** A container may run under a user ID that has no name. */
function localUser(): string {
  try {
    return userInfo().username;
  } catch {
    return `uid ${process.getuid?.()}`;
  }
}

function reportJson({ request, ...report }: Report, by: string | undefined): object {
  return request ? { ...report, by, request: requestJson(request) } : report;
}

function print(report: Report, by: string | undefined): void {
  const line = `CertificateRequest ${keyOf(report)}: ${report.message ?? report.result}`;
  (report.result === "failed" ? process.stderr : process.stdout).write(`${printable(line)}\n`);
  // Scripts read standard output line by line, so write the details to standard error.
  if (report.request) process.stderr.write(requestText(report.request, [["Decided by", by ?? ""]]));
}
