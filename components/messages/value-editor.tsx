import { type ReactNode, useMemo, useState } from "react";
import { toBase64 } from "../format/bytes";
import { FORMAT_LABELS, type Payload } from "../format/payloads/views";
import { Segmented } from "../ui/choice";
import { Field, FileInput, TextArea } from "../ui/field";
import { ErrorNotice } from "../ui/states";
import {
  attempt,
  encodedValueOf,
  inField,
  MAX_EDITED_CHARACTERS,
  type Notation,
  renotated,
  retyped,
  type Typed,
  typedOf,
} from "./draft";
import { useReading } from "./payload-format";

const MAX_CHECKED_CHARACTERS = 64 * 1024;
const SHOWN_CHARACTERS = 300;
const MAX_FILE_MIB = 16;

/** Says, as the value is typed, whether it decodes. */
function Verdict({ payload, contentType }: { payload: Payload; contentType: string | undefined }): ReactNode {
  const { format, decoded, problem } = useReading(payload, contentType, 16 * MAX_CHECKED_CHARACTERS);
  const reading = format === "json" ? "" : ` ${decoded?.json.slice(0, SHOWN_CHARACTERS)}`;
  return (
    <p role="status" className={`wrap-anywhere min-h-4 text-xs ${problem ? "text-warning" : "text-muted"}`}>
      {problem ?? (decoded && `Valid ${FORMAT_LABELS[format]}.${reading}`)}
    </p>
  );
}

interface ValueEditorProps {
  value: Typed;
  contentType?: string;
  disabled?: boolean;
  onChange(value: Typed): void;
}

export function ValueEditor({ value, contentType, disabled, onChange }: ValueEditorProps): ReactNode {
  const [error, setError] = useState<Error | null>(null);
  const isChecked = value.text !== "" && value.text.length <= MAX_CHECKED_CHARACTERS;
  const encoded = useMemo(
    () => (isChecked ? attempt(() => encodedValueOf(value)).value : undefined),
    [isChecked, value],
  );

  function change(make: () => Typed): void {
    const next = attempt(make);
    setError(next.error);
    if (next.value) onChange(next.value);
  }

  async function load(file: File | undefined): Promise<void> {
    if (!file) return;
    if (file.size > MAX_FILE_MIB * 2 ** 20)
      return setError(new Error(`The file is larger than ${MAX_FILE_MIB} MiB.`));
    const bytes = new Uint8Array(await file.arrayBuffer());
    change(() => typedOf(toBase64(bytes), "base64"));
  }

  return (
    <div className="flex flex-col gap-2">
      {value.text.length > MAX_EDITED_CHARACTERS ? (
        <p className="rounded-md border bg-canvas p-3 text-muted">
          The value is too long to edit here. It is sent as it is, unless you choose a file in its place.
        </p>
      ) : (
        <Field label="Value">
          <TextArea
            rows={8}
            disabled={disabled}
            value={inField(value.text)}
            onChange={({ target }) => change(() => retyped(value, target.value))}
          />
          {encoded && !disabled && (
            <Verdict payload={{ ...encoded, valueBytes: 0, truncated: false }} contentType={contentType} />
          )}
        </Field>
      )}
      <div className="flex flex-wrap items-center gap-2">
        {value.text.length <= MAX_EDITED_CHARACTERS && (
          <Segmented<Notation>
            label="Notation"
            value={value.notation}
            options={[
              ["utf8", "Text"],
              ["hex", "Hex"],
              ["base64", "Base64"],
            ]}
            onChange={(notation) => change(() => renotated(value, notation))}
          />
        )}
        <div className="min-w-0 flex-1 basis-48 text-xs">
          <FileInput
            aria-label="Take it from a file"
            disabled={disabled}
            onChange={({ target }) => load(target.files?.[0])}
          />
        </div>
      </div>
      <ErrorNotice error={error} />
    </div>
  );
}
