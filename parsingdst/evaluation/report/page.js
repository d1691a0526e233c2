// Filters the dialogues. Nothing here writes markup: the page is complete without it.
const getControl = (id) => document.getElementById(id);
const dialogues = [...document.querySelectorAll("details")].map((element) => ({
  element,
  turns: [...element.querySelectorAll("article")].map((turn) => ({
    element: turn,
    text: `${element.querySelector("b").textContent} ${turn.textContent}`.toLowerCase(),
    causes: JSON.parse(turn.dataset.causes ?? "[]").map(([key, kind, rule]) => ({ slot: key.join("."), kind, rule })),
  })),
}));

function applyFilters() {
  const turnClass = getControl("show").value;
  const query = getControl("search").value.trim().toLowerCase();
  const activeFilters = ["kind", "rule", "slot"].filter((name) => getControl(name).value);
  const isMatch = (turn) =>
    (!turnClass || turn.element.classList.contains(turnClass)) &&
    turn.text.includes(query) &&
    (!activeFilters.length || turn.causes.some((cause) => activeFilters.every((name) => cause[name] === getControl(name).value)));

  let count = 0;
  for (const { element, turns } of dialogues) {
    for (const turn of turns) turn.element.hidden = !isMatch(turn);
    const visibleCount = turns.filter((turn) => !turn.element.hidden).length;
    element.hidden = !visibleCount;
    element.open = visibleCount > 0 && Boolean(turnClass || query || activeFilters.length);
    count += visibleCount;
  }
  getControl("count").value = `${count} ${count === 1 ? "turn" : "turns"}`;
}

getControl("filters").addEventListener("input", applyFilters);
for (const link of document.querySelectorAll("[data-filter]")) {
  link.addEventListener("click", () => {
    for (const name of ["show", "kind", "rule", "slot", "search"]) getControl(name).value = "";
    getControl(link.dataset.filter).value = link.textContent;
    applyFilters();
  });
}
applyFilters();
