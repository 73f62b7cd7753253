/** Rows as CSV (RFC 4180). Tenants choose some of the words, so every cell stays text in a spreadsheet. */
export function formatCsv(rows: readonly (readonly string[])[]): string {
  return rows.map((row) => `${row.map(csvCell).join(",")}\r\n`).join("");
}

/**
 * A cell by RFC 4180. An apostrophe goes before text that a spreadsheet would run as a formula, or
 * would take for a number and round, as it would a serial that happens to have no letter but `e`.
 */
function csvCell(text: string): string {
  const inert = /^\s*[=+\-@＝＋－＠]|^[\t\r\n]|^\d+(e\d+)?$/i.test(text) ? `'${text}` : text;
  return /[",;\t\r\n]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}
