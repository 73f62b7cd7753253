import address from "./page/address.browser.js" with { type: "text" };
import chain from "./page/chain.browser.js" with { type: "text" };
import elements from "./page/elements.browser.js" with { type: "text" };
import feed from "./page/feed.browser.js" with { type: "text" };
import heading from "./page/heading.browser.js" with { type: "text" };
import icon from "./page/icon.svg" with { type: "text" };
import index from "./page/index.html" with { type: "text" };
import list from "./page/list.browser.js" with { type: "text" };
import main from "./page/main.browser.js" with { type: "text" };
import search from "./page/search.browser.js" with { type: "text" };
import style from "./page/style.css" with { type: "text" };
import timeline from "./page/timeline.browser.js" with { type: "text" };
import updates from "./page/updates.browser.js" with { type: "text" };
import views from "./page/views.browser.js" with { type: "text" };

/** The files of the page by path. The build puts their text into the program. */
export const assets: ReadonlyMap<string, { readonly type: string; readonly text: string }> = new Map([
  ["/", { type: "text/html", text: index }],
  ["/style.css", { type: "text/css", text: style }],
  ["/icon.svg", { type: "image/svg+xml", text: icon }],
  ...Object.entries({
    address,
    chain,
    elements,
    feed,
    heading,
    list,
    main,
    search,
    timeline,
    updates,
    views,
  }).map(([name, text]) => [`/${name}.browser.js`, { type: "text/javascript", text }] as const),
]);
