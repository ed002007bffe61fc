/** The mirror and the lake, as the engine's thread shows them. Plain data. */
import type { FilePlace, MirrorStatus, StandbyStatus } from "../../mirror/types";
import type { Page, PageRequest } from "../types";

export type { FilePlace };
export type MirrorMode = MirrorStatus["mode"];

export interface MirrorFailure {
  message: string;
  since: number;
}

export type StandbyView = Omit<StandbyStatus, "failure"> & { failure: string | null };

/** `MirrorStatus` says what the fields mean. */
export interface NodeMirrorView {
  id: number;
  mode: MirrorMode;
  url: string | null;
  /** Null where nothing is mirrored, so that no script takes that for "has everything". */
  lagBytes: number | null;
  lagMs: number | null;
  manifest: { number: number; writtenAt: number } | null;
  storedBytes: number;
  objectCount: number;
  uploadedBytes: number;
  failure: MirrorFailure | null;
  localBytes: number;
  coldBytes: number;
  arrivingBytes: number;
  damagedObjects: string[];
  standbys: StandbyView[];
  leaseLapsed: boolean;
}

export interface LakeTopicView {
  name: string;
  /** Where its files are, from the mirror's URL on. */
  prefix: string;
  lagMs: number;
  failure: MirrorFailure | null;
  missed: { offsets: number; at: number } | null;
  writtenFiles: number;
  writtenRows: number;
  writtenBytes: number;
}

/** Sizes are sums over the nodes, and a lag or failure is the worst. The rest is of the node that was asked. */
export interface MirrorView extends Omit<NodeMirrorView, "id"> {
  time: number;
  nodes: NodeMirrorView[];
  /** Alive, but they did not answer in time. */
  silentNodes: number[];
  lake: Page<LakeTopicView>;
}

export interface MirrorAdmin {
  /** The page is of the lake's topics. */
  getMirror(request: PageRequest): Promise<MirrorView>;
}
