import { type ReactNode, useState } from "react";
import type { ForcedElection, GroupView, NodeView } from "@/engine/admin/types";
import { apiCall } from "../data/api-call";
import { formatBytes } from "../format/units";
import { Field, Select } from "../ui/field";
import { changesNothing, OperationDialog, previewOperation } from "./operation-dialog";

interface GroupDialogProps {
  group: GroupView;
  name: string;
  onClose(): void;
}

function optionOf({ id, alive, status }: NodeView): [string, string] {
  const condition = !alive ? " (down)" : status === "active" ? "" : ` (${status})`;
  return [String(id), `Node ${id}${condition}`];
}

export function MoveDialog({
  group,
  name,
  nodes,
  onClose,
}: GroupDialogProps & { nodes: NodeView[] }): ReactNode {
  const [replicas, setReplicas] = useState(group.target ?? group.replicas);

  /** Choosing a node that has another place swaps the two. */
  function place(index: number, node: number): void {
    setReplicas(
      replicas.map((other, at) =>
        at === index ? node : other === node ? (replicas[index] as number) : other,
      ),
    );
  }

  return (
    <OperationDialog
      title={`Move ${name}`}
      description="New replicas copy the data first, so clients keep working. A move can be cancelled."
      action="Move"
      call={apiCall("cluster.move", { id: group.id, replicas })}
      preview={previewOperation}
      isIdle={changesNothing}
      onClose={onClose}
    >
      <div className="grid gap-3 sm:grid-cols-3">
        {replicas.map((node, index) => (
          // biome-ignore lint/suspicious/noArrayIndexKey: a field is a place in the list, whichever node has it
          <Field key={index} label={index === 0 ? "Preferred leader" : `Replica ${index + 1}`}>
            <Select
              value={String(node)}
              options={nodes.map(optionOf)}
              onChange={(id) => place(index, Number(id))}
            />
          </Field>
        ))}
      </div>
    </OperationDialog>
  );
}

export function ForceElectionDialog({ group, name, onClose }: GroupDialogProps): ReactNode {
  const [node, setNode] = useState<number>();
  return (
    <OperationDialog
      title={`Force an election for ${name}?`}
      description="This brings the group back on a replica that may lack acknowledged messages. It cannot be undone."
      action="Force election"
      confirmation="lose data"
      call={apiCall("cluster.forceElection", { id: group.id, node })}
      preview={({ leader, candidates }: ForcedElection) => (
        <Field label="New leader">
          <Select
            value={String(node ?? leader)}
            options={candidates.map((each) => [
              String(each.node),
              `Node ${each.node}, with ${formatBytes(each.bytes)}`,
            ])}
            onChange={(id) => setNode(Number(id))}
          />
        </Field>
      )}
      onClose={onClose}
    />
  );
}
