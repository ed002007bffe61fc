/** From hex: the command and the family, and what follows the size. */
export function proxyV2(commandAndFamily: string, rest: string): Buffer {
  const body = rest.replaceAll(" ", "");
  const size = (body.length / 2).toString(16).padStart(4, "0");
  return Buffer.from(`0d0a0d0a000d0a515549540a${commandAndFamily}${size}${body}`, "hex");
}
