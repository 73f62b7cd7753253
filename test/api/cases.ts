/** A spec, and the field that is wrong with it, if one is. */
export interface Case {
  readonly title: string;
  readonly kind: string;
  readonly spec: object;
  readonly field?: string;
  /** CEL cannot tell, so the API server stores it and a controller refuses it. */
  readonly beyondCel?: boolean;
}

/** Writes cases for one kind, each as a change to a good spec. */
export function casesFor(kind: string, base: object = {}) {
  const good = (title: string, change: object): Case => ({ title, kind, spec: { ...base, ...change } });
  const bad = (title: string, field: string, change: object): Case => ({ ...good(title, change), field });
  const badBeyondCel = (title: string, field: string, change: object): Case => ({
    ...bad(title, field, change),
    beyondCel: true,
  });
  return { good, bad, badBeyondCel };
}
