const reasons: Record<string, readonly string[]> = {
  "Certloom has no ModSecurity agent to speak to. A route with `waf` is closed.": [
    "waf",
    "waf-mode",
    "modsecurity-args",
    "modsecurity-endpoints",
    "modsecurity-timeout-connect",
    "modsecurity-timeout-hello",
    "modsecurity-timeout-idle",
    "modsecurity-timeout-processing",
    "modsecurity-timeout-server",
    "modsecurity-use-coraza",
  ],
  "FastCGI works only through ingress-nginx's annotations. Use those, or put a web server before the application.":
    ["fcgi-app", "fcgi-enabled-apps"],
  "Replicas share no tables: each counts for itself.": [
    "config-peers",
    "peers-name",
    "peers-port",
    "peers-table",
    "peers-table-global",
  ],
  "OpenSSL 3 has deprecated engines, and Debian's HAProxy is built without them.": [
    "ssl-engine",
    "ssl-mode-async",
  ],
  "The master of HAProxy 2.6 ends when a worker crashes, whatever it is told. HAProxy is then started again.":
    ["master-exit-on-failure"],
  "A saved state would overrule the weights and states that Certloom sets. Endpoints are checked again after a reload.":
    ["load-server-state"],
};

/** The keys of haproxy-ingress that have no effect here, each with the reason. */
export const refusedKeys: ReadonlyMap<string, string> = new Map(
  Object.entries(reasons).flatMap(([reason, names]) => names.map((name) => [name, reason] as const)),
);
