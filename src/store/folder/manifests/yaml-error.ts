/** Text that is no YAML, or is past a limit. The message never quotes the text, which may be a Secret's. */
export class YamlError extends Error {
  override readonly name = "YamlError";
  readonly line: number;

  constructor(line: number, message: string) {
    super(message);
    this.line = line;
  }
}
