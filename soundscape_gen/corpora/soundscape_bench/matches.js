// A scored clip: for each type of event, the key's lane and under it each model's, with matches joined.

const JOIN_GAP_PX = 12;
const GROUP_GAP_PX = 28;
const MOST_OPEN_DIFFERENCES = 12;
const KEY_COLOUR = "var(--wave)";
const OTHER_TYPE = "other";

const groupOf = (event) => (Object.hasOwn(LAYER_NAMES, event.type) ? event.type : OTHER_TYPE);

function differences(runs) {
  const mark = ([sign, text]) => {
    const word = text.trimEnd();
    return sign === "=" ? text : [html(sign === "-" ? "del" : "ins", {}, word), text.slice(word.length)];
  };
  return runs.flatMap(mark);
}

// Each model's events: for every key event its match, or else an outline where it was missed; then the extras.
function modelEvents(card, model) {
  const answers = model.matches.map((match, number) => {
    const key = card.key[number];
    const missed = { type: key.type, start: key.start, end: key.end, fields: {}, text: "missed" };
    return { ...(match ?? missed), key, outcome: match ? "matched" : "missed" };
  });
  return [...answers, ...model.extras.map((event) => ({ ...event, outcome: "extra" }))];
}

function side(name, colour, event) {
  const label = html("b", { class: "swatch", style: { "--colour": colour } }, name);
  const isMissed = event.outcome === "missed";
  const outcome = event.outcome && event.outcome !== "matched" && html("span", { class: "tag bad" }, event.outcome);
  const lost = event.lost && figureText(event.lost);
  return html(
    "div",
    {},
    html("p", { class: "title" }, label, !isMissed && html("span", {}, `${typeName(event)}, ${spanText(event)}`), outcome),
    event.figures && html("p", { class: "figures" }, figureText(event.figures), lost && html("span", { class: "muted" }, ` Lost to ${lost}`)),
    event.words && html("p", { class: "figures", dir: "auto" }, differences(event.words)),
    fieldList(event.fields),
  );
}

function rewardChip({ name, colour, score }) {
  const label = `Reward of ${name}`;
  const unseen = html("span", { class: "unseen" }, `${label}: `);
  return html("span", { class: "swatch", title: label, style: { "--colour": colour } }, unseen, score.toFixed(3));
}

function drawMatches(card, head) {
  const models = card.models.map((model, number) => ({
    ...model,
    name: model.model,
    colour: modelColour(number),
    events: modelEvents(card, model),
  }));
  head.append(html("p", { class: "scores" }, models.filter(({ score }) => score !== null).map(rewardChip)));

  const lanes = [...Object.keys(LAYER_NAMES), OTHER_TYPE].flatMap((group) => {
    const within = (events) => events.filter((event) => groupOf(event) === group);
    const heading = LAYER_NAMES[group] ?? "Unknown type";
    const rows = [
      { name: "Key", colour: KEY_COLOUR, events: within(card.key), gap: GROUP_GAP_PX, heading },
      ...models.map(({ name, short, colour, events }) => ({ name, short, colour, events: within(events), gap: JOIN_GAP_PX })),
    ];
    return rows.some((lane) => lane.events.length) ? rows : [];
  });

  const joins = new Map();
  function describe(event) {
    const key = event.outcome ? event.key : event;
    for (const [predicted, join] of joins) join.classList.toggle("chosen", predicted.key === key);
    const related = (other) => other === event || (key && other.key === key);
    const sides = models.flatMap(({ name, colour, events }) => events.filter(related).map((one) => side(name, colour, one)));
    return [html("div", { class: "sides" }, key && side("Key", KEY_COLOUR, key), sides)];
  }
  const timeline = new Timeline(card, head, lanes, describe);

  const misheard = [];
  for (const model of models) {
    for (const event of model.events.filter(({ outcome }) => outcome === "matched")) {
      const [from, to] = [timeline.place(event.key), timeline.place(event)];
      const [top, bottom] = [from.top + BAR_PX, to.top];
      const points = `${from.left},${top} ${from.right},${top} ${to.right},${bottom} ${to.left},${bottom}`;
      joins.set(event, svg("polygon", { points, style: { "--colour": models.length > 1 ? KEY_COLOUR : model.colour } }));
      if (event.words) misheard.push([event, model]);
    }
  }
  const viewBox = `0 0 100 ${timeline.height}`;
  timeline.lanes.prepend(svg("svg", { class: "joins", viewBox, preserveAspectRatio: "none", "aria-hidden": true }, [...joins.values()]));

  misheard.sort(([a], [b]) => a.key.start - b.key.start);
  const wordLines = () => html("div", { class: "lines" }, misheard.map(([event, model]) => timeline.line(event, model, ...differences(event.words))));
  const left = models.flatMap(({ name, undrawn, untimed }) => [
    undrawn > 0 && html("p", { class: "note" }, `${name}: ${counted(undrawn, "more extra event")}, not drawn.`),
    untimed > 0 && html("p", { class: "note" }, `${name}: ${counted(untimed, "event")} without readable times, not drawn.`),
  ]);
  const isShort = misheard.length <= MOST_OPEN_DIFFERENCES;
  return timeline.drawn(...left, misheard.length > 0 && folded(`Word differences (${misheard.length})`, wordLines, isShort));
}

fill(byId("legend"), {}, [
  html("span", {}, "Beside each clip stands its Reward. A band joins a key event to its match. Choose an event to compare them."),
  html("span", {}, html("span", { class: "sample missed" }, "missed"), " ", html("span", { class: "sample extra" }, "extra")),
  html("span", {}, html("del", {}, "only in the key"), " ", html("ins", {}, "only predicted")),
]);
showCards(drawMatches);
