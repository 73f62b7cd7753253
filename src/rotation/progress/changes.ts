import { secretOf } from "../../api/cert-manager/certificate.js";
import type { Issuer } from "../../api/cert-manager/issuer.js";
import { isStaged } from "../../api/certloom/rotation.js";
import type { KubeObject, ObjectRef } from "../../api/object.js";
import { refOf } from "../../api/object.js";
import { signerNameOf } from "../../api/trust/links.js";
import type { Cache } from "../../runtime/cache.js";
import type { Watch } from "../../runtime/watch.js";
import type { ProgressDependencies, RotationProgress } from "./progress.js";

/** What of an issuer decides who is in a family, and who holds its roots. */
const placeOf = (issuer: Issuer): string =>
  JSON.stringify([issuer.metadata.generation, isStaged(issuer), signerNameOf(issuer)]);

/**
 * Tells each rotation that is under way of the changes that concern it, and wakes it. `underWay` gives them by the
 * key of their issuer. While there is none, a change costs nothing.
 */
export function familyChanges(
  { families, holders }: ProgressDependencies,
  underWay: () => ReadonlyMap<string, { readonly progress: RotationProgress }>,
): Watch {
  return {
    // A survey loads what it needs.
    loaded: async () => {},

    follow(wake) {
      const wakeAll = (): void => {
        for (const issuer of underWay().keys()) wake(refOf(issuer));
      };
      const below = (issuers: readonly Issuer[]): ObjectRef[] =>
        families.below(issuers).map(({ metadata }) => metadata);

      function on<T extends KubeObject>(
        cache: Cache<T>,
        concerned: (before?: T, after?: T) => ObjectRef[],
      ): () => void {
        return cache.subscribe((before, after) => {
          if (underWay().size === 0) return;
          const certificates = concerned(before, after);
          for (const [issuer, { progress }] of underWay()) {
            if (certificates.filter((each) => progress.noteChange(each)).length > 0) wake(refOf(issuer));
          }
        });
      }
      const inBoth =
        <T>(concerned: (object: T) => ObjectRef[]) =>
        (before?: T, after?: T): ObjectRef[] =>
          [before, after].flatMap((object) => (object ? concerned(object) : []));

      const stops = [
        on(
          families.certificates,
          inBoth((each) => [each.metadata, ...below(families.issuersOf(secretOf(each)))]),
        ),
        on(
          families.secrets,
          inBoth((each) => [families.fillerOf(each) ?? [], below(families.issuersOf(each.metadata))].flat()),
        ),
        ...families.issuers.map((cache) =>
          on(cache, (before, after) => {
            if (before && after && placeOf(before) === placeOf(after)) return [];
            wakeAll();
            return below([before ?? [], after ?? []].flat());
          }),
        ),
        ...holders.subscribe(wakeAll),
      ];
      return () => {
        for (const stop of stops) stop();
      };
    },
  };
}
