import { X } from "lucide-react";
import { Dialog as Primitive } from "radix-ui";
import { type ReactNode, useState } from "react";
import { twMerge } from "tailwind-merge";
import { Button } from "./button";
import { Curl, type CurlSource } from "./curl";
import { findOpener } from "./opener";
import { Loaded, type Query } from "./states";

interface ModalProps {
  onClose(): void;
  className?: string;
  children: ReactNode;
}

/** Open while mounted. It hangs from the top, so a preview that grows moves none of the fields above it. */
export function Modal({ onClose, className, children }: ModalProps): ReactNode {
  const [opener] = useState(findOpener);
  return (
    <Primitive.Root open onOpenChange={onClose}>
      <Primitive.Portal>
        <Primitive.Overlay className="fixed inset-0 z-40 overflow-y-auto bg-black/45 p-3 sm:py-[8vh]">
          <Primitive.Content
            aria-describedby={undefined}
            onCloseAutoFocus={() => opener instanceof HTMLElement && opener.focus()}
            className={twMerge(
              "relative mx-auto w-full max-w-xl rounded-xl border bg-surface shadow-2xl outline-none",
              className,
            )}
          >
            {children}
          </Primitive.Content>
        </Primitive.Overlay>
      </Primitive.Portal>
    </Primitive.Root>
  );
}

interface DialogProps extends ModalProps {
  title: string;
  description?: ReactNode;
  /** The call that gives what it shows. */
  curl?: CurlSource;
}

const FOOTER = "flex flex-wrap justify-end gap-2 rounded-b-xl border-t bg-canvas px-5 py-3";

export function Dialog({ title, description, curl, children, ...modal }: DialogProps): ReactNode {
  return (
    <Modal {...modal}>
      <header className="px-5 pt-4 pr-12">
        <Primitive.Title className="wrap-anywhere font-semibold text-base">{title}</Primitive.Title>
        {description && <p className="wrap-anywhere mt-0.5 text-muted">{description}</p>}
      </header>
      {children}
      {curl && (
        <footer className={FOOTER}>
          <Curl of={curl} />
        </footer>
      )}
      {/* Last, so that focus starts in the first field. */}
      <Button
        tone="quiet"
        size="icon"
        aria-label="Close"
        className="absolute top-3 right-3"
        onClick={modal.onClose}
      >
        <X />
      </Button>
    </Modal>
  );
}

interface FormDialogProps extends DialogProps {
  /** The submit button. */
  action: ReactNode;
  /** The call that it makes. */
  curl: CurlSource;
  closeLabel?: string;
  onSubmit(): void;
}

export function FormDialog({
  action,
  closeLabel = "Cancel",
  curl,
  onSubmit,
  children,
  ...dialog
}: FormDialogProps): ReactNode {
  return (
    <Dialog {...dialog}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          onSubmit();
        }}
      >
        <div className="flex flex-col gap-4 p-5">{children}</div>
        <footer className={FOOTER}>
          <Button onClick={dialog.onClose}>{closeLabel}</Button>
          {action}
          <Curl of={curl} />
        </footer>
      </form>
    </Dialog>
  );
}

/** Stands in for a form until what fills it has loaded. */
export function LoadingDialog({
  query,
  ...dialog
}: { query: Query<unknown> } & Pick<DialogProps, "title" | "onClose">): ReactNode {
  return (
    <Dialog {...dialog} className="max-w-2xl">
      <Loaded query={query}>{() => null}</Loaded>
    </Dialog>
  );
}
