// Changing the page in place, so that scroll, focus, typed text and open folds survive.

/**
 * Whether one node can be made into the other. A button never becomes one that sends something else.
 * @param {Node} shown
 * @param {Node} fresh
 */
function corresponds(shown, fresh) {
  if (shown.nodeName !== fresh.nodeName) return false;
  if (!(shown instanceof Element && fresh instanceof Element)) return true;
  const key = shown instanceof HTMLButtonElement ? "value" : "id";
  return shown.getAttribute(key) === fresh.getAttribute(key);
}

/**
 * Makes `shown` like `fresh`. What the browser or our script has added stays: `open`, `data-ui-*` and any `output`.
 * @param {Node} shown
 * @param {Node} fresh
 */
function patch(shown, fresh) {
  if (!(shown instanceof Element && fresh instanceof Element)) {
    if (shown.nodeValue !== fresh.nodeValue) shown.nodeValue = fresh.nodeValue;
    return;
  }
  if (shown instanceof HTMLOutputElement) return;
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || name.startsWith("data-ui-") || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
  patchChildren(shown, fresh);
}

/**
 * @param {Element} shown
 * @param {Element} fresh
 */
function patchChildren(shown, fresh) {
  const spare = [...shown.childNodes];
  const children = [...fresh.childNodes].map((child) => {
    const at = spare.findIndex((old) => corresponds(old, child));
    if (at < 0) return child;
    const [kept] = spare.splice(at, 1);
    patch(kept, child);
    return kept;
  });
  for (const old of spare) old.remove();
  // Moving an element would take its focus, so the text between elements gives way instead.
  let next = shown.firstChild;
  for (const child of children) {
    while (child instanceof Element && next instanceof Text) next = next.nextSibling;
    if (child === next) next = next.nextSibling;
    else shown.insertBefore(child, next);
  }
}

/**
 * Runs `change`, and gives the focus back if that took it. A card that moves to another pile is a new element.
 * @param {() => void} change
 */
function keepingFocus(change) {
  const focused = document.activeElement;
  const address = focused?.getAttribute("href");
  const ancestors = [];
  for (let element = focused; element; element = element.parentElement) ancestors.push(element);
  change();
  const now = document.activeElement;
  if (!(focused instanceof HTMLElement) || (now === focused && focused.getAttribute("href") === address)) return;
  // The nearest link to the same place, or else the nearest part of the page that is still there.
  const around = ancestors.filter((element) => element instanceof HTMLElement && element.isConnected);
  const links = around.flatMap((element) => all(element, "a.title"));
  const link = address ? links.find((other) => other.getAttribute("href") === address) : undefined;
  const heir = link ?? /** @type {HTMLElement} */ (around[0]);
  if (heir.tabIndex < 0) heir.tabIndex = -1;
  const fold = heir.closest("details");
  if (fold) fold.open = true;
  heir.focus({ preventScroll: true });
}
