import type { ReactNode } from "react";
import { ENGINE_NAMES, type EngineName } from "@/engine/admin/types";
import { ChoiceCards } from "../ui/choice";
import { EngineLabel } from "../ui/labels";

export type EngineRequest = EngineName | "auto";

export const ENGINE_DESCRIPTIONS: Readonly<Record<EngineRequest, string>> = {
  auto: "The policy picks, and says why.",
  memory: "In RAM. Lost when all its nodes restart.",
  kv: "One shared log, for many small topics.",
  segment: "Files of its own, for a busy topic.",
};

export function EngineChoice(props: {
  value: EngineRequest;
  onChange(engine: EngineRequest): void;
}): ReactNode {
  return (
    <ChoiceCards
      label="Storage engine"
      options={(["auto", ...ENGINE_NAMES] as const).map((engine) => [
        engine,
        <>
          <span className="font-medium">
            {engine === "auto" ? "Automatic" : <EngineLabel engine={engine} />}
          </span>
          <span className="text-muted text-xs">{ENGINE_DESCRIPTIONS[engine]}</span>
        </>,
      ])}
      {...props}
    />
  );
}
