// The list of cards, with its search, filters and order.

const SLICE_MS = 30;
const SETTLING_FRAMES = 5;

function choice(label, options, onchange) {
  const nodes = options.map(([value, text]) => html("option", { value }, text));
  return html("select", { "aria-label": label, autocomplete: "off", onchange }, nodes);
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

const fragmentOf = (id) => `#${encodeURIComponent(id)}`;

// The address of the page that holds a card, if any does. The list of all ids is loaded only for this.
async function pageOf(id) {
  const { ids } = byId("list").dataset;
  if (!ids) return;
  const isLoaded = () => typeof PAGE_IDS !== "undefined";
  if (!isLoaded()) await new Promise((done) => document.head.append(html("script", { src: ids, onload: done, onerror: done })));
  const page = isLoaded() && PAGE_IDS.find(([, held]) => held.includes(id));
  return page && new URL(page[0], new URL(ids, location.href));
}

// `draw(card, head)` returns the card's body, and may add to its head. It may also return `mark(terms)`.
function showCards(draw) {
  const list = byId("list");
  const search = byId("search");
  const cards = JSON.parse(byId("cards").textContent);
  let terms = [];
  let sortedBy;
  const rows = cards.map((card) => {
    const title = html("h3", {}, html("a", { href: fragmentOf(card.id), tabindex: -1 }, card.id));
    const facts = html("p", { class: "facts" }, card.facts.map((fact) => html("span", {}, fact)));
    const head = html("div", { class: "head" }, title, facts);
    return { card, head, node: html("article", { class: "card", "data-id": card.id, "aria-label": card.id }, head) };
  });

  function complete(row) {
    if (row.drawn) return;
    row.drawn = draw(row.card, row.head);
    fill(row.node, {}, [row.card.note && html("p", { class: "note" }, row.card.note), row.drawn.body]);
    if (terms.length) row.drawn.mark?.(terms);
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
    terms = searchTerms(search.value);
    let shown = 0;
    for (const row of rows) {
      const found = terms.every((term) => term.test((row.text ??= searchable(row.card))));
      const chosen = facets.every(({ name, select }) => !select.value || row.card.facets[name]?.includes(select.value));
      row.node.hidden = !(found && chosen);
      if (row.node.hidden) row.drawn?.stop?.();
      else row.drawn?.mark?.(terms);
      shown += !row.node.hidden;
    }
    const all = counted(rows.length, list.dataset.noun) + list.dataset.scope;
    byId("count").textContent = shown === rows.length ? all : `${shown} of ${all}`;
    byId("nothing").hidden = shown > 0;
  }

  function sort() {
    if (sortedBy === order.value) return;
    sortedBy = order.value;
    const place = (row) => row.card.order[order.value] ?? Number.MAX_VALUE;
    list.append(...[...rows].sort((a, b) => place(a) - place(b)).map((row) => row.node));
  }

  // The choices are kept in the history, so that Back and Reload return to the same list.
  function apply(url) {
    history.replaceState(controls.map((control) => control.value), "", url);
    sort();
    filter();
  }

  // A new choice may hide the card that the address names, so the address drops it.
  const choose = () => apply(location.href.split("#")[0]);

  function clear() {
    for (const control of controls) if (control !== order) control.value = "";
  }

  // A link leads to its card even past a filter. A step back leads to the filters as they were left.
  function arrive() {
    controls.forEach((control, number) => {
      control.value = history.state?.[number] ?? control.value;
      // The page may have been written again since, with other options.
      if (control.selectedIndex < 0) control.selectedIndex = 0;
    });
    apply();
    byId("unknown").hidden = true;
    // Read as a query's value is, which leaves a stray "%" alone.
    const id = new URLSearchParams(`id=${location.hash.slice(1).replace(/[&+]/g, encodeURIComponent)}`).get("id");
    const linked = rows.findIndex((row) => row.card.id === id);
    if (linked < 0) return id && !byId(id) && findElsewhere(id);
    if (rows[linked].node.hidden) {
      clear();
      apply();
    }
    showCard(linked);
  }

  async function findElsewhere(id) {
    const page = await pageOf(id);
    if (page && page.pathname !== location.pathname) return location.replace(page + fragmentOf(id));
    Object.assign(byId("unknown"), { hidden: false, textContent: `The link names ${id}, but no such ${list.dataset.noun} was found.` });
    byId("list-heading").scrollIntoView();
  }

  function showCard(linked) {
    rows.slice(0, linked + 1).forEach(complete);
    // Cards take their true heights only once they are near the view, which moves the one that was aimed at.
    const aim = (frames) => {
      rows[linked].node.scrollIntoView();
      if (frames) requestAnimationFrame(() => aim(frames - 1));
    };
    aim(SETTLING_FRAMES);
  }

  const facets = facetChoices(cards, choose);
  const orders = [list.dataset.firstOrder, ...new Set(cards.flatMap((card) => Object.keys(card.order)))];
  const order = choice("Order", orders.map((name) => [name, name]), choose);
  search.after(...facets.map(({ select }) => select), ...(orders.length > 1 ? [order] : []));
  const controls = [search, order, ...facets.map(({ select }) => select)];
  search.addEventListener("input", choose);
  byId("clear").addEventListener("click", () => {
    clear();
    choose();
    search.focus();
  });
  addEventListener("keydown", (press) => {
    if (press.key !== "/" || press.target === search || press.ctrlKey || press.metaKey) return;
    press.preventDefault();
    search.focus();
  });
  addEventListener("popstate", arrive);

  list.setAttribute("aria-busy", "true");
  arrive();
  completeAll();
}
