import { expect, it } from "vitest";
import { PortTable, type PortWish } from "./port-table.js";

const RANGE = { first: 100, last: 103 };

function wish(gateway: string, ports: number[], targets: [number, number][] = []): PortWish {
  return { gateway, isShared: false, ports, targets: new Map(targets) };
}

it("gives a freed port out last", () => {
  const table = new PortTable({ 100: "a:80", 101: "b:80", last: "101" });
  const data = table.updated([wish("b", [80]), wish("c", [80, 443, 8080])], RANGE);
  expect(data).toEqual({ 101: "b:80", 102: "c:80", 103: "c:443", 100: "c:8080", last: "100" });
});

it("keeps a port while the Gateway's Service leads there, and leaves out what does not fit", () => {
  const table = new PortTable({ 100: "a:80", last: "100" });
  const data = table.updated([wish("a", [], [[80, 100]]), wish("b", [1, 2, 3, 4])], RANGE);
  expect(data).toEqual({ 100: "a:80", 101: "b:1", 102: "b:2", 103: "b:3", last: "103" });
});

it("believes the Services only if the table was lost", () => {
  const wishes = [wish("a", [80], [[80, 102]]), wish("b", [80], [[80, 102]])];
  expect(new PortTable().updated(wishes, RANGE)).toEqual({ 102: "a:80", 103: "b:80", last: "103" });
  const kept = { 100: "a:80", 102: "b:80", last: "102" };
  expect(new PortTable(kept).updated(wishes, RANGE)).toEqual(kept);
});
