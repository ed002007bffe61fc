import { useQuery } from "@tanstack/react-query";
import { createContext, type ReactNode, use, useMemo } from "react";
import type { Header, TopicSchema } from "@/engine/admin/types";
import { trpc } from "../data/trpc";
import { useViewState } from "../data/view-state";
import type { Decoded } from "../format/payloads/json-writer";
import {
  decode,
  FORMAT_LABELS,
  type Format,
  guessFormat,
  isStructured,
  loadDecoder,
  type Payload,
  type StructuredFormat,
} from "../format/payloads/views";

const FORMATS = Object.keys(FORMAT_LABELS) as Format[];
const CONTENT_TYPE = /^(amqp\.|mqtt\.)?content[-_]?type$/i;

interface Scope {
  readonly schema?: TopicSchema | null;
  readonly isLoading?: boolean;
  /** Tells one loaded schema from the next, where comparing their text would cost each row. */
  readonly version?: number;
}

const SchemaContext = createContext<Scope>({});
let lastVersion = 0;

/** The values inside are shown by this topic's schema, if it has one and the user may see it. */
export function SchemaScope({
  topicName,
  children,
}: {
  topicName: string | null;
  children: ReactNode;
}): ReactNode {
  const { data, isLoading } = useQuery(
    trpc.schemas.get.queryOptions({ name: topicName ?? "" }, { enabled: topicName !== null }),
  );
  const schema = data?.schema;
  const scope = useMemo(
    () => ({ schema, isLoading, version: schema ? ++lastVersion : 0 }),
    [schema, isLoading],
  );
  return <SchemaContext value={scope}>{children}</SchemaContext>;
}

export const useSchema = (): TopicSchema | null | undefined => use(SchemaContext).schema;

/** The view that the URL names. Without one, each value gets the one that fits it. */
export const useChosenFormat = (): Format | undefined => useViewState().oneOf("as", FORMATS);

export const contentTypeIn = (headers: readonly Header[]): string | undefined =>
  headers.find(({ key }) => CONTENT_TYPE.test(key))?.value ?? undefined;

export interface Reading {
  readonly format: Format;
  readonly isLoading: boolean;
  readonly decoded?: Decoded;
  readonly problem?: string;
  /** The problem is one of this view's limits, and the value may well be sound. */
  readonly isOverLimit?: boolean;
}

/** A value that has been cut is not decoded. */
export function useReading(
  payload: Payload,
  contentType: string | undefined,
  maxCharacters: number,
): Reading {
  const { schema, version, isLoading: awaitsSchema = false } = use(SchemaContext);
  const chosen = useChosenFormat();
  const { value, encoding, valueBytes, truncated } = payload;
  const stable = useMemo(
    () => ({ value, encoding, valueBytes, truncated }),
    [value, encoding, valueBytes, truncated],
  );
  const format = useMemo(
    () => chosen ?? guessFormat(stable, schema, contentType),
    [chosen, stable, schema, contentType],
  );
  const isDecoded = isStructured(format) && !truncated;
  const { data: decoder, error } = useQuery({
    queryKey: ["decoder", format, version],
    queryFn: () => loadDecoder(format as StructuredFormat, schema),
    enabled: isDecoded && !awaitsSchema,
    staleTime: "static",
  });
  return useMemo((): Reading => {
    if (awaitsSchema) return { format, isLoading: true };
    if (!isDecoded || !decoder) return { format, isLoading: isDecoded && !error, problem: error?.message };
    const outcome = decode(decoder, stable, maxCharacters);
    if (!("problem" in outcome)) return { format, isLoading: false, decoded: outcome };
    return {
      format,
      isLoading: false,
      isOverLimit: outcome.isOverLimit,
      problem: `This cannot be read as ${FORMAT_LABELS[format]}: ${outcome.problem}.`,
    };
  }, [format, awaitsSchema, isDecoded, decoder, error, stable, maxCharacters]);
}
