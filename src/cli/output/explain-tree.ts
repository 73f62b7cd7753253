import { styleText } from "node:util";
import { keyOf } from "../../api/object.js";
import type { Explanation } from "../../insight/explain/explain.js";
import { firstFault, type Link, type LinkState } from "../../insight/explain/link.js";
import { printable } from "./print.js";

const MARKS: Readonly<Record<LinkState, readonly [string, "green" | "yellow" | "red" | "gray"]>> = {
  ok: ["✓", "green"],
  waiting: ["…", "yellow"],
  broken: ["✗", "red"],
  unknown: ["?", "gray"],
};

/** The chains as trees, then the first fault with its cause and cure. */
export function explanationText({ chains, unseen }: Explanation): string {
  const fault = firstFault(chains);
  const heading = fault?.state === "broken" ? "first broken link" : "waiting for this";

  const lines = (link: Link, branch: string, indent: string): string[] => [
    `${branch}${mark(link.state)} ${label(link)}: ${printable(link.summary)}${link === fault ? `  ← ${heading}` : ""}`,
    ...link.children.flatMap((child, index) =>
      index === link.children.length - 1
        ? lines(child, `${indent}└─ `, `${indent}   `)
        : lines(child, `${indent}├─ `, `${indent}│  `),
    ),
  ];

  const verdict = fault
    ? [
        `${fault.state === "broken" ? "Broken: " : "Waiting:"} ${label(fault)}`,
        `Cause:   ${printable(fault.cause ?? fault.summary)}`,
        `Next:    ${printable(fault.next ?? "")}`,
      ]
    : ["No link is broken."];
  const paragraphs = [
    ...chains.map((chain) => lines(chain, "", "")),
    verdict,
    ...(unseen.length > 0 ? [[`Left out, as you may not read them: ${printable(unseen.join(", "))}`]] : []),
  ];
  return `${paragraphs.map((paragraph) => paragraph.join("\n")).join("\n\n")}\n`;
}

function label(link: Link): string {
  return printable(`${link.kind} ${keyOf(link)}`);
}

function mark(state: LinkState): string {
  const [sign, colour] = MARKS[state];
  return process.stdout.isTTY && process.stdout.hasColors() ? styleText(colour, sign) : sign;
}
