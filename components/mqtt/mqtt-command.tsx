import type { ReactNode } from "react";
import { useLive } from "../data/live";
import { mosquittoCommand } from "../format/commands";
import { CommandLine } from "../ui/copy";

export function MqttCommand({ tool, words }: { tool: "pub" | "sub"; words: readonly string[] }): ReactNode {
  const { overview } = useLive();
  return overview && <CommandLine command={mosquittoCommand(tool, overview, words)} />;
}
