import { Activity, Layers } from "lucide-react";
import Link from "next/link";
import { type ReactNode, useState } from "react";
import { useLive } from "../data/live";
import { topicApiPath } from "../data/paths";
import { produceCommand, publishCommand } from "../format/commands";
import { Segmented } from "../ui/choice";
import { CommandLine } from "../ui/copy";
import { EmptyState } from "../ui/states";

const SAMPLE_TOPIC = "greetings";

/** Kafka's clients create the topic as they send. */
function SampleCommand(): ReactNode {
  const { overview } = useLive();
  return overview && <CommandLine command={produceCommand(overview.addresses.kafka, SAMPLE_TOPIC)} />;
}

export function NoTopics(): ReactNode {
  return (
    <EmptyState
      icon={Layers}
      title="No topics yet"
      description="A Kafka client creates one by sending to it:"
    >
      <SampleCommand />
      <Link href="/topics?create=1" className="link">
        Or create one here
      </Link>
    </EmptyState>
  );
}

export function NoTraffic(): ReactNode {
  return (
    <EmptyState
      icon={Activity}
      title="No topic has traffic"
      description="Send a message with any Kafka client:"
    >
      <SampleCommand />
    </EmptyState>
  );
}

/** A command that sends one message to a topic that exists. */
export function SendCommand({ topic, partition }: { topic: string; partition?: number }): ReactNode {
  const { overview } = useLive();
  const kafkaTakesName = /^[\w.-]{1,249}$/.test(topic);
  const [tool, setTool] = useState<"kcat" | "curl">(kafkaTakesName ? "kcat" : "curl");
  if (!overview) return null;
  return (
    <>
      {kafkaTakesName && (
        <Segmented<typeof tool>
          label="Tool"
          value={tool}
          options={[
            ["kcat", "Kafka"],
            ["curl", "HTTP"],
          ]}
          onChange={setTool}
        />
      )}
      <CommandLine
        command={
          tool === "kcat"
            ? produceCommand(overview.addresses.kafka, topic, partition)
            : // The address that reached this page is known to work from where the user sits.
              publishCommand(location.origin + topicApiPath(topic, "messages"), partition)
        }
      />
    </>
  );
}
