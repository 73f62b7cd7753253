export { isCompromise, type RevocationEntry } from "./entries.js";
export { type FollowedRevocations, followRevocations, loadRevocations, Revocations } from "./revocations.js";
