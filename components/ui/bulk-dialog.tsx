import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import type { ApiCall } from "../data/api-call";
import { usePreview } from "../data/dry-run";
import { type Answer, sendAll } from "../data/send-all";
import { countOf, formatCount } from "../format/units";
import { Button } from "./button";
import { useTypedWord } from "./confirm-dialog";
import { FormDialog } from "./dialog";
import { Meter } from "./meter";
import { Notice } from "./notice";
import type { BulkProps } from "./selection";
import { Skeleton } from "./states";

interface BulkDialogProps<Row, Outcome> extends BulkProps<Row> {
  /** With the noun and the count, it makes the title and the button: "Delete 3 topics". */
  verb: string;
  noun: string;
  description: string;
  /** A word to type. */
  confirmation?: string;
  /** Undefined while the form is incomplete. */
  callOf: ((row: Row) => ApiCall<Outcome>) | undefined;
  /** What these dry runs say would happen, as a sentence. It is asked of each alone, and of all together. */
  describe(outcomes: readonly Outcome[]): string;
  /** The form's fields. */
  children?: ReactNode;
}

interface Line {
  readonly name: string;
  readonly text: string | undefined;
  readonly isRefusal: boolean;
}

function Lines({ label, lines }: { label: string; lines: readonly Line[] }): ReactNode {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, and the keyboard must reach it
    <ul aria-label={label} tabIndex={0} className="max-h-56 divide-y overflow-y-auto rounded-lg border">
      {lines.map(({ name, text, isRefusal }, at) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: names repeat, and the order never changes
        <li key={at} className="wrap-anywhere px-3 py-1.5">
          <span className="font-medium">{name}</span>{" "}
          <p className={`min-h-4 text-xs ${isRefusal ? "text-danger" : "text-muted"}`}>{text}</p>
        </li>
      ))}
    </ul>
  );
}

const warningsOf = ({ outcome }: Answer<object>): string[] =>
  (outcome as { warnings?: string[] } | undefined)?.warnings ?? [];

/** Makes a call for each row, after a dry run of each. A row whose dry run is refused is left alone. */
export function BulkDialog<Row, Outcome extends object>(props: BulkDialogProps<Row, Outcome>): ReactNode {
  const { rows, nameOf, verb, noun, callOf, describe, onDone, onClose } = props;
  const calls = callOf && rows.map(callOf);
  const { isTyped, field } = useTypedWord(props.confirmation);
  const [answered, setAnswered] = useState(0);
  const run = useMutation({
    async mutationFn(plan: readonly Answer<Outcome>[]) {
      const allowed = (calls ?? []).filter((_, at) => plan[at]?.outcome);
      const answers = await sendAll(allowed, {}, () => setAnswered((count) => count + 1));
      return plan.map((planned) => (planned.outcome ? (answers.shift() as Answer<Outcome>) : planned));
    },
    onSuccess: (answers) => answers.every(({ outcome }) => outcome) && onDone(),
  });
  const preview = usePreview(
    `${verb} each ${noun}`,
    calls && run.isIdle ? { inputs: calls.map(({ input }) => input) } : undefined,
    ({ inputs }) =>
      sendAll(
        (calls ?? []).map((call, at) => ({ ...call, input: inputs[at] as object })),
        { dryRun: true },
      ),
  );

  const answers = run.data ?? run.variables ?? preview.outcome;
  const outcomes = answers?.flatMap(({ outcome }) => outcome ?? []) ?? [];
  const refusedCount = (answers?.length ?? 0) - outcomes.length;
  const lines = rows.map((row, at): Line => {
    const answer = answers?.[at];
    const text = answer?.outcome && [describe([answer.outcome]), ...warningsOf(answer)].join(" ");
    return { name: nameOf(row), text: text ?? answer?.refusal, isRefusal: answer?.refusal !== undefined };
  });
  const refused = lines.filter(({ isRefusal }) => isRefusal);
  const warnedCount = answers?.filter((answer) => warningsOf(answer).length > 0).length ?? 0;

  return (
    <FormDialog
      title={`${verb} ${countOf(rows.length, noun)}?`}
      description={props.description}
      closeLabel={run.isIdle ? "Cancel" : "Done"}
      curl={calls}
      onClose={onClose}
      onSubmit={() => answers && run.mutate(answers)}
      action={
        !run.isSuccess && (
          <Button
            type="submit"
            tone="danger"
            busy={run.isPending}
            disabled={!preview.current || outcomes.length === 0 || !isTyped}
          >
            {verb} {countOf(rows.length - refusedCount, noun)}
          </Button>
        )
      }
    >
      {run.isSuccess ? (
        <>
          <Notice tone="critical">
            It worked for {formatCount(outcomes.length)} of {countOf(rows.length, noun)}, but not for:
          </Notice>
          <Lines label="Failures" lines={refused} />
        </>
      ) : (
        <>
          <fieldset disabled={run.isPending} className="min-w-0 empty:hidden">
            {props.children}
          </fieldset>
          {answers ? (
            <Notice tone="warning">
              {outcomes.length > 0 && describe(outcomes)}
              {warnedCount > 0 && ` ${countOf(warnedCount, "has a warning", "have warnings")} below.`}
              {refusedCount > 0 && ` ${countOf(refusedCount, "is", "are")} refused, and will be left alone.`}
            </Notice>
          ) : (
            calls && <Skeleton className="h-10.5" />
          )}
          <Lines label="Selected" lines={[...refused, ...lines.filter(({ isRefusal }) => !isRefusal)]} />
          {run.isPending ? <Meter label="Done so far" value={answered} max={outcomes.length} /> : field}
        </>
      )}
    </FormDialog>
  );
}
