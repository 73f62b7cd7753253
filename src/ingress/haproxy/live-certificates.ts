import type { Admin } from "./admin.js";
import type { Configuration } from "./configuration.js";
import type { ProxyFile } from "./files.js";
import { certificateList, type Layout } from "./layout.js";
import type { RenderedSite } from "./site.js";

/** A port's certificate list. HAProxy numbers its lines, and never gives a number twice. */
interface List {
  count: number;
  readonly numbers: Map<string, number>;
}

/** The certificates and CAs that a running HAProxy holds, and the lists that say which host gets which. */
export class LiveCertificates {
  /** What HAProxy is known to hold, by path. */
  readonly #stores = new Map<string, ProxyFile>();
  readonly #lists = new Map<number, List>();
  readonly #admin: Admin;
  readonly #layout: Layout;

  constructor(admin: Admin, layout: Layout, { sites, certificateLists }: Configuration) {
    this.#admin = admin;
    this.#layout = layout;
    for (const file of sites.flatMap((site) => site.files)) this.#stores.set(file.path, file);
    for (const [port, lines] of certificateLists) {
      this.#lists.set(port, {
        count: lines.length,
        numbers: new Map(lines.map((line, index) => [line, index + 1])),
      });
    }
  }

  contentOf(path: string): string | undefined {
    return this.#stores.get(path)?.content;
  }

  /** Gives HAProxy a file's content, unless it has it. */
  async load(file: ProxyFile): Promise<void> {
    const { type, path, content } = file;
    const held = this.#stores.get(path);
    if (type === "plain" || held?.content === content) return;

    if (!held) await this.#admin.run(["new", "ssl", type, path], /^New |already exists/);
    try {
      // HAProxy has only one transaction at a time. If an earlier one were still open, this content would go
      // into it.
      await this.#admin.run(["set", "ssl", type, path], /^transaction created/i, content);
      await this.#admin.run(["commit", "ssl", type, path], /Success!/);
    } catch (error) {
      await this.#admin.ask(["abort", "ssl", type, path]);
      throw error;
    }
    this.#stores.set(path, file);
  }

  /** Frees a file's content. HAProxy refuses while a line or a server uses it. */
  async unload({ type, path }: Pick<ProxyFile, "type" | "path">): Promise<void> {
    const answer = await this.#admin.ask(["del", "ssl", type, path]);
    if (answer.endsWith("' deleted!")) this.#stores.delete(path);
  }

  async addLines({ port, certificateLines }: RenderedSite): Promise<void> {
    const list = this.#lists.get(port);
    for (const line of certificateLines) {
      if (!list || list.numbers.has(line)) continue;
      await this.#admin.run(
        ["add", "ssl", "crt-list", certificateList(this.#layout, port)],
        /Success!/,
        line,
      );
      list.numbers.set(line, ++list.count);
    }
  }

  /** Removes the lines that a site no longer has, and then the certificates that no line uses. */
  async removeLines(before: RenderedSite, after: RenderedSite | undefined): Promise<void> {
    const list = this.#lists.get(before.port);
    for (const line of before.certificateLines) {
      const number = list?.numbers.get(line);
      if (!number || after?.certificateLines.includes(line)) continue;

      const [path = ""] = line.split(" ");
      await this.#admin.run(
        ["del", "ssl", "crt-list", certificateList(this.#layout, before.port), `${path}:${number}`],
        /deleted/,
      );
      list?.numbers.delete(line);
      await this.unload({ type: "cert", path });
    }
  }
}
