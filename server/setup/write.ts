import { stringify } from "yaml";
import type { Setup } from "../../engine/admin/setup/types";

const HEADING = `# The setup of a BraidMQ cluster, for \`braidmq apply\`. Fields at their default are left out.
# It holds no password: to set one, give the user a passwordEnv or a passwordFile.
`;

/** The library escapes C0 controls in double quotes, and leaves these as they are. */
const HIDDEN = /[\x7f-\x9f\u2028\u2029\ufeff\p{Bidi_Control}]/gu;

export function yamlOf(setup: Setup): string {
  const needsEscapes = JSON.stringify(setup).search(HIDDEN) >= 0;
  const text = stringify(setup, {
    aliasDuplicateObjects: false,
    lineWidth: 0,
    // Tools that read YAML 1.1 would take a bare `on` or `no` for a boolean.
    compat: "yaml-1.1",
    ...(needsEscapes && { defaultStringType: "QUOTE_DOUBLE" }),
  });
  return HEADING + text.replace(HIDDEN, (each) => `\\u${each.charCodeAt(0).toString(16).padStart(4, "0")}`);
}
