import { expect } from "vitest";
import { connectRawClient } from "../../engine/protocols/kafka/testing/raw-client";
import { eventually } from "../support/cluster";
import type { RunningNode } from "../support/node";
import type { Member, StartMember } from "./clients/members";

const PARTITIONS = [0, 1, 2, 3];
export const CONSUMER_PROTOCOL = "group.protocol=consumer";

/** A topic and a group of the same name, seen through whichever node `via` gives. */
export class GroupCase {
  readonly sent: string[] = [];

  constructor(
    readonly name: string,
    private readonly via: () => RunningNode,
  ) {}

  /** The group starts with offsets of 0, so that no client needs a setting to read from the start. */
  async create(nodeOf = (_id: number) => this.via()): Promise<this> {
    const { name } = this;
    await this.via().api("POST", "/topics", { name, partitions: PARTITIONS.length });
    await eventually(async () => {
      const nodeId = await this.findCoordinator();
      const topics = [{ name, partitions: PARTITIONS.map((index) => ({ index, offset: 0 })) }];
      const answer = await callOnce(nodeOf(nodeId), "OffsetCommit", { groupId: name, topics });
      expect(answer.topics[0].partitions.map(({ errorCode }) => errorCode)).toEqual(PARTITIONS.map(() => 0));
    });
    return this;
  }

  findCoordinator(): Promise<number> {
    return eventually(async () => {
      const { errorCode, nodeId } = await callOnce(this.via(), "FindCoordinator", { key: this.name }, 3);
      expect(errorCode).toBe(0);
      return nodeId;
    });
  }

  view() {
    return this.via().api("GET", `/groups/${this.name}`);
  }

  /** Waits until the members share the partitions evenly, and returns the group. */
  settled(members: Member[]) {
    return eventually(async () => {
      const group = await this.view();
      expect(members.flatMap(({ failures }) => failures)).toEqual([]);
      expect(group.state).toBe("stable");
      expect(
        group.members.map(({ clientId, assignment }) => [clientId, assignment[0]?.partitions.length]).sort(),
      ).toEqual(members.map(({ name }) => [name, PARTITIONS.length / members.length]));
      return group;
    });
  }

  /** Sends one message to each partition, and expects each at the member that the group says has it. */
  async deliver(members: Member[]): Promise<void> {
    const group = await eventually(() => this.view());
    for (const partition of PARTITIONS) {
      const value = `${partition}:${this.sent.length}`;
      this.sent.push(value);
      await eventually(() =>
        this.via().api("POST", `/topics/${this.name}/messages`, { partition, messages: [{ value }] }),
      );
      const { clientId } = group.members.find(
        ({ memberId }) => memberId === group.partitions[partition].memberId,
      );
      await eventually(async () =>
        expect(members.find(({ name }) => name === clientId)?.values).toContain(value),
      );
    }
  }

  committed(): Promise<void> {
    return eventually(async () =>
      expect(await this.view()).toMatchObject({ lag: 0, unavailablePartitions: 0 }),
    );
  }

  /** Starts two members, which read and commit. `expectUndisturbed` is for after a broker has been killed. */
  async startPair(start: StartMember, settings: string[]) {
    const members = ["a", "b"].map((id) => start(`${this.name}-${id}`, this.name, this.name, settings));
    const revocations = () => members.map((member) => [...member.revocations]);
    await this.settled(members);
    await this.deliver(members);
    await this.committed();
    const before = { ...(await this.view()), revocations: revocations() };
    const expectUndisturbed = async () => {
      const { partitions } = await eventually(() => this.view());
      expect(partitions.map(({ offset }) => offset)).toEqual([1, 1, 1, 1]);
      await this.deliver(members);
      await this.committed();
      const after = await this.view();
      expect(after).toMatchObject({ generation: before.generation, members: before.members });
      expect(revocations(), this.name).toEqual(before.revocations);
      this.expectReadOnce(members);
      return after;
    };
    return { group: this, members, before, expectUndisturbed };
  }

  expectReadOnce(members: Member[]): void {
    expect(members.flatMap(({ failures }) => failures)).toEqual([]);
    expect(members.flatMap(({ values }) => values).sort()).toEqual(this.sent.toSorted());
  }
}

export async function callOnce(node: RunningNode, name: string, body: object, version?: number) {
  const client = connectRawClient(node.kafkaPort);
  return client.call(name, body, version).finally(() => client.socket.end());
}
