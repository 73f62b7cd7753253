import * as z from "zod";
import { requiredText, textList, textMap } from "./fields.js";
import { withRules } from "./rule.js";

const requirement = withRules(
  z.object({
    key: requiredText("The label."),
    operator: z.enum(["In", "NotIn", "Exists", "DoesNotExist"]).describe("How the label is tested."),
    values: textList("The values for `In` and `NotIn`."),
  }),
  [
    {
      field: "values",
      message: "must be given for In and NotIn, and left out for Exists and DoesNotExist",
      holds: ({ operator, values = [] }) => operator.endsWith("In") === values.length > 0,
    },
  ],
);

/** Kubernetes' label selector. */
export const labelSelector = z
  .object({
    matchLabels: textMap("Labels that must have these values."),
    matchExpressions: z.array(requirement).optional().describe("Tests that must all hold."),
  })
  .meta({ "x-kubernetes-map-type": "atomic" });
