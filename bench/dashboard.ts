import { startChromium } from "../test/harness/chromium.js";
import { crowdedFolder, startDashboard } from "../test/insight/dashboard.js";
import { type Scenarios, secondsFor } from "./frame/benchmark.js";

/** Runs in the page: the median time from a keystroke in the search box to the finished layout. */
const KEYSTROKE = `(() => {
  const search = document.getElementById("search");
  const times = Array.from({ length: 41 }, (_, round) => {
    const start = performance.now();
    search.value = ["s", "site-00", "test"][round % 3];
    search.dispatchEvent(new Event("input"));
    document.body.getBoundingClientRect();
    return performance.now() - start;
  });
  return times.sort((a, b) => a - b)[20];
})()`;

export const scenarios: Scenarios = {
  async page({ small, report }) {
    const browser = await startChromium();
    const measure = async (count: number) => {
      const { url } = await startDashboard(await crowdedFolder(count));
      const page = await browser.newPage();
      const load = await secondsFor(async () => {
        await page.goto(url);
        await page.getByText("Live").waitFor();
      });
      return { load, keystroke: await page.evaluate<number>(KEYSTROKE) };
    };

    const count = small ? 1000 : 10_000;
    const [few, many] = [await measure(100), await measure(count)];
    report({ what: `loading ${count} certificates`, value: many.load, unit: "s" });
    report({ what: `a keystroke among ${count}`, value: many.keystroke, unit: "ms" });
    report({ what: "that, against one among 100", value: many.keystroke / few.keystroke, atMost: 10 });
  },
};
