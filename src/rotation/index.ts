export { addRotationController } from "./controller.js";
export { HOLDER_KINDS } from "./progress/holders.js";
export { isHoldoutName } from "./settings.js";
export { addToList, planRotation, type RotationPlan, revocationsFor } from "./start.js";
export { rotationState, type StagedIssuer } from "./state.js";
