/** A setup file's YAML: its values, and the line of each. */
import {
  type Document,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  type Pair,
  parseDocument,
  visit,
} from "yaml";
import { BrokerError, messageOf } from "../../engine/common/errors";

/** So that a few lines of aliases of aliases cannot stand for billions of values. */
const MAX_ALIAS_USES = 200_000;
/** What these hold is text, though it may look like a number, as `name: 007` or `routingKey: 1.10` does. */
const TEXT_FIELD = /^(name|vhost|source|destination|routingKey|user|pattern|passwordEnv|passwordFile)$/;
const TABLE_FIELD = /^(arguments|policy)$/;

/** What comes along from a web page, and gets an error that does not name it. */
const PASTED: [RegExp, string][] = [
  [/^```/m, "Remove the ``` lines around the YAML"],
  [/(^ *|[:-])\u00a0/m, "This line has a no-break space where YAML needs a plain one"],
];

export type Path = readonly PropertyKey[];

const fieldOf = ({ key }: Pair): string => (isScalar(key) ? String(key.value) : "");

export class YamlSource {
  readonly value: unknown;
  private readonly lines = new LineCounter();
  private readonly document: Document;

  constructor(
    readonly name: string,
    text: string,
  ) {
    const options = { lineCounter: this.lines, merge: true, prettyErrors: false };
    this.document = parseDocument(text, options);
    const [error] = [...this.document.errors, ...this.document.warnings];
    if (error) {
      const pasted = PASTED.find(([pattern]) => pattern.test(text));
      if (pasted) this.refuse(text.search(pasted[0]), pasted[1]);
      const isSecond = error.code === "MULTIPLE_DOCS";
      this.refuse(
        error.pos[0],
        isSecond ? "A second document starts here, and a file holds one" : error.message,
      );
    }
    this.checkScalars();
    try {
      this.value = this.document.toJS({ maxAliasCount: MAX_ALIAS_USES });
    } catch (error) {
      throw new BrokerError("INVALID_ARGUMENT", `${name}: ${messageOf(error)}`);
    }
  }

  /** `FILE:LINE`, of as much of the path as the file has. */
  placeOf(path: Path): string {
    let node: unknown = this.document.contents;
    let offset = 0;
    for (const part of path) {
      const pair = isMap(node) ? node.items.find((each) => fieldOf(each) === part) : undefined;
      const marked = isSeq(node) ? node.items[part as number] : pair?.key;
      if (!isNode(marked)) break;
      offset = marked.range?.[0] ?? offset;
      node = pair ? pair.value : marked;
    }
    return this.placeAt(offset);
  }

  private placeAt(offset: number): string {
    return `${this.name}:${this.lines.linePos(offset).line}`;
  }

  private refuse(offset: number | undefined, reason: string): never {
    throw new BrokerError("INVALID_ARGUMENT", `${this.placeAt(offset ?? 0)}: ${reason}`);
  }

  private checkScalars(): void {
    const anchors = new Map<string, unknown>();
    visit(this.document, {
      Value: (_key, node) => void (node.anchor && anchors.set(node.anchor, node)),
      Alias: (_key, { source, range }, parents) => {
        const target = anchors.get(source);
        if (!target)
          this.refuse(range?.[0], `There is no anchor &${source}. Put text that starts with * in quotes`);
        if (parents.includes(target as never))
          this.refuse(range?.[0], `*${source} stands within its own anchor`);
      },
      Pair: (_key, pair, parents) => {
        const { value } = pair;
        if (!isScalar(value) || typeof value.value === "string") return;
        const field = fieldOf(pair);
        const isArgument = parents.some((each) => "key" in each && TABLE_FIELD.test(fieldOf(each)));
        if (isArgument || !TEXT_FIELD.test(field)) {
          if (Number.isInteger(value.value) && !Number.isSafeInteger(value.value))
            this.refuse(value.range?.[0], `${field} is too large to be kept exactly`);
        } else if (value.source) value.value = value.source;
        else this.refuse(value.range?.[0], `${field} has no value. Put text that starts with # in quotes`);
      },
    });
  }
}
