const search = /** @type {HTMLInputElement} */ (document.getElementById("search"));

/**
 * Does for a list what the server does for a live one.
 * @param {HTMLElement} page
 * @param {URLSearchParams} query
 */
function filter(page, query) {
  const [show, department, sought] = ["show", "department", "q"].map((key) => query.get(key)?.trim() ?? "");
  const words = wordsOf(sought);
  /** @param {HTMLElement} row */
  const isSought = (row) => (!department || row.dataset.department === department) && isFound(row, words);
  let total = 0;
  for (const row of all(page, "[data-show]")) {
    const passes = (!show || row.dataset.show?.split(" ").includes(show)) && isSought(row);
    row.hidden = !passes;
    if (passes) total += 1;
  }
  for (const note of all(page, "#in-timeline")) {
    const events = sought ? all(document, "#log .event").filter(isSought).length : 0;
    note.hidden = events === 0;
    note.querySelector("span")?.replaceChildren(String(events));
    note.querySelector("a")?.setAttribute("href", `#log?${new URLSearchParams({ department, q: sought })}`);
  }
  for (const count of all(page, ".total")) count.textContent = String(total);
  for (const quote of all(page, ".sought")) quote.textContent = sought;
  for (const notice of all(page, ".nothing")) notice.hidden = total > 0;
  for (const link of all(page, ".filters a")) {
    const [key, value] = [link.parentElement?.dataset.key ?? "", link.dataset.value ?? ""];
    const changed = new URLSearchParams(query);
    changed.set(key, value);
    link.setAttribute("href", `#${page.id}?${changed}`);
    link.ariaCurrent = value === (query.get(key) ?? "") ? "true" : null;
  }
  if (search.value.trim() !== sought) search.value = sought;
}

function route() {
  const [name, query] = location.hash.slice(1).split("?");
  const named = all(document, ".page").find((page) => page.id === name);
  const page = named ?? document.getElementById(name.startsWith("task/") ? "left-out" : "home");
  for (const other of all(document, ".page")) other.classList.toggle("shown", other === page);
  for (const link of all(document, ".bar nav a")) link.ariaCurrent = link.dataset.page === page?.id ? "page" : null;
  if (page?.querySelector(".filters")) filter(page, new URLSearchParams(query));
}

/** All pages are one document, so the browser cannot know how far each was scrolled. */
function rememberPlace() {
  history.replaceState({ top: scrollY }, "");
}

function find() {
  const list = location.hash.startsWith("#log") ? "#log" : "#tasks";
  const isInList = location.hash.startsWith(list);
  const query = new URLSearchParams(isInList ? location.hash.split("?")[1] : "");
  query.set("q", search.value);
  // One entry in the history for a search, not one for each letter.
  if (isInList) {
    history.replaceState(null, "", `${list}?${query}`);
  } else {
    rememberPlace();
    history.pushState(null, "", `${list}?${query}`);
  }
  route();
}

search.addEventListener("input", find);
history.scrollRestoration = "manual";
addEventListener("hashchange", () => {
  route();
  scrollTo(0, history.state?.top ?? 0);
});
addEventListener("scrollend", rememberPlace);
document.addEventListener("click", rememberPlace);
document.body.classList.add("routed");
route();
