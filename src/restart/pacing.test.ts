import { describe, expect, it } from "vitest";
import { RestartQueue } from "./queue.js";
import { isRollingOut } from "./rollout.js";

describe("the line of restarts", () => {
  const ref = (text: string) => ({ namespace: text[0], name: text });

  it("has one rollout in a namespace and a few in all, by turns and a second apart", () => {
    const queue = new RestartQueue(2);
    for (const name of ["a1", "a2", "b1", "b2", "c1"]) queue.join(ref(name));
    queue.start(ref("a1"), new Date(5000));
    expect([queue.join(ref("a2")), queue.join(ref("b1"))]).toEqual([undefined, new Date(6000)]);

    queue.start(ref("b1"), new Date(6000));
    expect(queue.next).toBeUndefined();
    queue.leave(ref("a1"));
    expect(queue.next).toEqual(ref("c1"));
    queue.leave(ref("c1"));
    expect(queue.next).toEqual(ref("a2"));
  });
});

it.each([
  ["Deployment", {}, { replicas: 2, updatedReplicas: 2, availableReplicas: 2 }, false],
  ["Deployment", {}, { replicas: 2, updatedReplicas: 2, availableReplicas: 2, observedGeneration: 1 }, true],
  ["Deployment", {}, { replicas: 3, updatedReplicas: 2, availableReplicas: 3 }, true],
  ["Deployment", {}, { replicas: 2, updatedReplicas: 2, availableReplicas: 1 }, true],
  ["Deployment", { replicas: 0 }, {}, false],
  ["Deployment", { paused: true }, { replicas: 2 }, false],
  ["StatefulSet", {}, { readyReplicas: 2, updatedReplicas: 1 }, true],
  [
    "StatefulSet",
    { updateStrategy: { rollingUpdate: { partition: 1 } } },
    { readyReplicas: 2, updatedReplicas: 1 },
    false,
  ],
  ["DaemonSet", {}, { desiredNumberScheduled: 3, updatedNumberScheduled: 3, numberAvailable: 2 }, true],
  ["DaemonSet", {}, { desiredNumberScheduled: 3, updatedNumberScheduled: 3, numberAvailable: 3 }, false],
  ["DaemonSet", { updateStrategy: { type: "OnDelete" } }, { desiredNumberScheduled: 3 }, false],
])("a %s with %j and %j is rolling out: %s", (kind, spec, status, expected) => {
  const workload = {
    kind,
    metadata: { generation: 2 },
    spec: { replicas: 2, ...spec },
    status: { observedGeneration: 2, ...status },
  };
  expect(isRollingOut(workload)).toBe(expected);
});
