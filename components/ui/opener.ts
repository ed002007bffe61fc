let lastMenuButton: HTMLElement | null = null;
let lastOpener: Element | null = null;

export function noteMenuButton(button: HTMLElement | null): void {
  lastMenuButton = button;
}

/**
 * Where focus returns to when a dialog closes. A menu's item is gone by then, so it is the menu's button. A
 * dialog that the address opens may mount just after the menu has closed, while nothing has the focus. One that
 * takes the place of another, as when its data has loaded, takes over that one's opener.
 */
export function findOpener(): Element | null {
  const focused = document.activeElement;
  if (!focused?.closest("[role=dialog]"))
    lastOpener = focused === document.body || focused?.closest("[role=menu]") ? lastMenuButton : focused;
  return lastOpener;
}
