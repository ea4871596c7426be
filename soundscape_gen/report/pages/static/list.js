// The list of cards, with its search, filters and order.

const AUDIO_ROOT = byId("list").dataset.audioRoot;
const SLICE_MS = 30;
const SETTLING_FRAMES = 5;
// These hold numbers, paths and the page's own words, which a search should not find.
const UNSEARCHED = new Set(["wave", "audio", "stems", "order", "note", "track", "model", "words", "sha256"]);

const plain = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();

function textsOf(value) {
  if (typeof value === "string") return [value];
  if (!value || typeof value !== "object") return [];
  return Object.entries(value).flatMap(([name, inner]) => (UNSEARCHED.has(name) ? [] : textsOf(inner)));
}

const searchable = (value) => plain(textsOf(value).join("\n"));

function unplayable(path) {
  const text = `${AUDIO_ROOT}${path} can't be played. If the page or the audio was moved, write the page again.`;
  return html("p", { class: "note", role: "alert" }, text);
}

function choice(label, options, onchange) {
  const nodes = options.map(([value, text]) => html("option", { value }, text));
  return html("select", { "aria-label": label, onchange }, nodes);
}

function facetChoices(cards, onchange) {
  const facets = new Map();
  for (const card of cards) {
    for (const [name, values] of Object.entries(card.facets)) {
      const counts = facets.get(name) ?? facets.set(name, new Map()).get(name);
      for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
    }
  }
  const byValue = ([a], [b]) => a - b || (a < b ? -1 : 1);
  return [...facets]
    .filter(([, counts]) => [...counts.values()].some((count) => count < cards.length))
    .map(([name, counts]) => {
      const options = [...counts].sort(byValue).map(([value, count]) => [value, `${value} (${count})`]);
      return { name, select: choice(name, [["", `${name}: any`], ...options], onchange) };
    });
}

// `draw(card, head)` returns the card's body, and may add to its head. It may also return `mark(words)`.
function showCards(draw) {
  const list = byId("list");
  const search = byId("search");
  const cards = JSON.parse(byId("cards").textContent);
  let words = [];
  const rows = cards.map((card) => {
    const title = html("h3", {}, html("a", { href: `#${encodeURIComponent(card.id)}`, tabindex: -1 }, card.id));
    const facts = html("p", { class: "facts" }, card.facts.map((fact) => html("span", {}, fact)));
    const head = html("div", { class: "head" }, title, facts);
    return { card, head, node: html("article", { class: "card", "data-id": card.id, "aria-label": card.id }, head) };
  });

  function complete(row) {
    if (row.drawn) return;
    row.drawn = draw(row.card, row.head);
    fill(row.node, {}, [row.card.note && html("p", { class: "note" }, row.card.note), row.drawn.body]);
    if (words.length) row.drawn.mark?.(words);
  }

  // In slices, so that the first cards can be used before the last are drawn.
  function completeAll() {
    const until = performance.now() + SLICE_MS;
    for (const row of rows) {
      if (performance.now() > until) return setTimeout(completeAll);
      complete(row);
    }
    list.setAttribute("aria-busy", "false");
  }

  function filter() {
    words = plain(search.value).split(/\s+/).filter(Boolean);
    let shown = 0;
    for (const row of rows) {
      const found = words.every((word) => (row.text ??= searchable(row.card)).includes(word));
      const chosen = facets.every(({ name, select }) => !select.value || row.card.facets[name]?.includes(select.value));
      row.node.hidden = !(found && chosen);
      if (row.node.hidden) row.drawn?.stop?.();
      else row.drawn?.mark?.(words);
      shown += !row.node.hidden;
    }
    const all = counted(rows.length, list.dataset.noun) + list.dataset.scope;
    byId("count").textContent = shown === rows.length ? all : `${shown} of ${all}`;
    byId("nothing").hidden = shown > 0;
  }

  function sort() {
    const place = (row) => row.card.order[order.value] ?? Number.MAX_VALUE;
    list.append(...[...rows].sort((a, b) => place(a) - place(b)).map((row) => row.node));
  }

  function showLinked() {
    const linked = rows.findIndex((row) => `#${encodeURIComponent(row.card.id)}` === location.hash);
    if (linked < 0) return;
    rows.slice(0, linked + 1).forEach(complete);
    // Cards take their true heights only once they are near the view, which moves the one that was aimed at.
    const aim = (frames) => {
      rows[linked].node.scrollIntoView();
      if (frames) requestAnimationFrame(() => aim(frames - 1));
    };
    aim(SETTLING_FRAMES);
  }

  const facets = facetChoices(cards, filter);
  const orders = [list.dataset.firstOrder, ...new Set(cards.flatMap((card) => Object.keys(card.order)))];
  const order = choice("Order", orders.map((name) => [name, name]), sort);
  search.after(...facets.map(({ select }) => select), ...(orders.length > 1 ? [order] : []));
  search.addEventListener("input", filter);
  byId("clear").addEventListener("click", () => {
    for (const control of [search, ...facets.map(({ select }) => select)]) control.value = "";
    filter();
    search.focus();
  });
  addEventListener("keydown", (press) => {
    if (press.key !== "/" || press.target === search || press.ctrlKey || press.metaKey) return;
    press.preventDefault();
    search.focus();
  });
  addEventListener("hashchange", showLinked);

  list.setAttribute("aria-busy", "true");
  sort();
  filter();
  completeAll();
  showLinked();
}
