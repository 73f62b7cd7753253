import { createServer, type IncomingHttpHeaders, type RequestListener } from "node:http";
import { text } from "node:stream/consumers";
import type { Dns01Solver } from "../../src/api/acme/dns01.js";
import { listen } from "../harness/index.js";

/** The one zone that every service holds. */
export const ZONE = "example.test";
/** Lists have pages this short, whatever is asked for. */
export const PAGE = 2;

/** A DNS service under test. */
export interface Subject {
  solver: Dns01Solver;
  /** What the Secret `login` must hold. */
  secret: string;
  /** A Secret of the right form that the service does not know, and what the service says to it. */
  stranger: { secret: string; refusal: string };
  /** The environment that leads every request to this service. */
  env?: Record<string, string>;
  values(name: string): string[] | Promise<string[]>;
  /** Puts values at a name as somebody else would. */
  seed?(name: string, values: string[]): unknown;
  /** For a fake: its server, and how it says that it is asked too often, with the seconds that this means. */
  fake?: Fake;
  throttled?: { reply(): Reply; seconds: [least: number, most: number] };
}

export interface Request {
  method: string;
  path: string;
  query: Record<string, string>;
  headers: IncomingHttpHeaders;
  body: string;
}

/** A body that is not text is sent as JSON. */
export type Reply = [status: number, body?: unknown, headers?: Record<string, string>];

/** A server that stands in for a cloud's API. */
export interface Fake {
  url: string;
  requests: Request[];
  /** While set, the answer to every request that is not a login. */
  override?: Reply;
}

export function answering(answer: (request: Request) => Reply | Promise<Reply>): RequestListener {
  return async (request, response) => {
    const { pathname: path, searchParams } = new URL(request.url ?? "", "http://fake");
    const { method = "", headers } = request;
    const query = Object.fromEntries(searchParams);
    const [status, body = "", more] = await answer({
      method,
      path,
      query,
      headers,
      body: await text(request),
    });
    const isText = typeof body === "string";
    response.writeHead(status, { "content-type": isText ? "text/xml" : "application/json", ...more });
    response.end(isText ? body : JSON.stringify(body));
  };
}

export async function startFake(
  api: (request: Request) => Reply,
  login?: (request: Request) => Reply | undefined,
): Promise<Fake> {
  const fake: Fake = { url: "", requests: [] };
  const server = createServer(
    answering((request) => {
      fake.requests.push(request);
      return login?.(request) ?? fake.override ?? api(request);
    }),
  );
  fake.url = `http://127.0.0.1:${await listen(server)}`;
  return fake;
}

export function formOf({ body }: Request): Record<string, string> {
  return Object.fromEntries(new URLSearchParams(body));
}

export function bare(value: string): string {
  return value.replaceAll('"', "");
}

export const login = { name: "login", key: "secret" };
