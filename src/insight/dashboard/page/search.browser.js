const [EXACT, WILDCARD, PART, NONE] = [0, 1, 2, 3];

/** What a search looks at in one item: `names` match as a whole or as hosts, `texts` in part. */
export function searchable(names, texts) {
  const lower = names.filter(Boolean).map((name) => name.toLowerCase());
  return { names: lower, words: [...lower, ...texts].join(" ").toLowerCase() };
}

/** The host in a URL, in `host:443`, or in a name with a final dot or with letters beyond ASCII. */
function hostIn(term) {
  if (term.includes("/") && !/^https?:\/\/|^[^/]+\.[^/]+\//.test(term)) return term;
  const url = term.includes("://") ? term : `https://${term}`;
  // A URL parser takes a bare number for an IP address.
  if (/^[\d.]+$/.test(term) || !URL.canParse(url)) return term;
  return decodeURIComponent(new URL(url).hostname).replace(/^\[|\]$|\.$/g, "");
}

function matcherOf(term) {
  const host = hostIn(term);
  const wildcard = host.replace(/^[^.]+\./, "*.");
  return ({ names, words }) => {
    if (names.includes(term) || names.includes(host)) return EXACT;
    if (names.includes(wildcard)) return WILDCARD;
    if (term.startsWith("issuer:")) return NONE;
    return words.includes(term) || words.includes(host) ? PART : NONE;
  };
}

/** The items whose `search` matches every word of `query`: exact matches first, then wildcards, else in their order. */
export function search(items, query) {
  const matchers = query.toLowerCase().split(/\s+/).filter(Boolean).map(matcherOf);
  if (matchers.length === 0) return items;
  const ranks = [[], [], []];
  for (const item of items) {
    const matches = matchers.map((match) => match(item.search));
    if (!matches.includes(NONE)) ranks[Math.min(...matches)].push(item);
  }
  return ranks.flat();
}
