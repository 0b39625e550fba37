// Keeping the cards with buttons still while the user reads, types or points at them.

/** How long a button that has just moved or appeared ignores the pointer. A click by then was aimed at something else. */
const SETTLE_MS = 700;

/**
 * Edits `fresh` so that a list in use keeps its cards and their order, and new cards join it at the end.
 * A card with typed text stays in any case. Returns whether anything was held back.
 * @param {Document} fresh
 */
function holdCards(fresh) {
  let isHeld = false;
  for (const list of all(document, "ul.asks")) {
    const freshList = fresh.getElementById(list.id);
    if (!freshList) continue;
    const isInUse = list.matches(":hover, :has(:focus-visible)");
    const arriving = all(freshList, ":scope > li");
    const order = isInUse ? [] : [...arriving];
    for (const [at, card] of all(list, ":scope > li").entries()) {
      const successor = arriving.find((other) => other.id === card.id);
      const isTypedIn = [...card.querySelectorAll("textarea")].some((box) => box.value !== "");
      if (successor && isInUse) order.push(successor);
      if (!successor && (isInUse || isTypedIn)) order.splice(at, 0, leftOver(card));
    }
    isHeld ||= order.some((card, at) => card !== arriving[at]);
    freshList.replaceChildren(...new Set([...order, ...arriving]));
  }
  return isHeld;
}

/** @param {HTMLElement} card */
function leftOver(card) {
  const copy = /** @type {HTMLElement} */ (card.cloneNode(true));
  copy.classList.add("gone");
  return copy;
}

/** @param {Element} element */
function placeOf(element) {
  const { left, top } = element.getBoundingClientRect();
  return `${Math.round(left)},${Math.round(top)}`;
}

/**
 * Runs `change`, and scrolls so that what is under the pointer stays there. Any button that moved all the same is
 * deaf to the pointer for a moment.
 * @param {() => void} change
 */
function keepingPlaces(change) {
  const buttons = () => all(document, "main form button");
  const places = new Map(buttons().map((button) => [button, placeOf(button)]));
  const pointedAt = all(document, "main :is(.ask, form, button):hover").at(-1);
  const top = pointedAt?.getBoundingClientRect().top ?? 0;
  change();
  if (pointedAt?.isConnected) scrollBy(0, pointedAt.getBoundingClientRect().top - top);
  for (const button of buttons()) {
    if (places.get(button) === placeOf(button)) continue;
    clearTimeout(Number(button.dataset.uiMoved));
    button.dataset.uiMoved = String(setTimeout(() => delete button.dataset.uiMoved, SETTLE_MS));
  }
}
