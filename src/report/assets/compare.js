
const state = { place: 0, scope: index.images.length > 1 ? "summary" : "image", redraws: [] };
const press = (button, pressed) => button.setAttribute("aria-pressed", pressed);

const look = () => ({
  paint: byId("overlay").checked ? byId("paint").value : "none",
  opacity: byId("opacity").value / 100,
});

// What a label map's classes are called: a truth's values, or a result's numbers and shares.
function classesOf(map) {
  if (map.names) return map.names.map((name) => ({ chip: name, caption: `Class ${name}` }));
  const total = map.counts.reduce((sum, count) => sum + count, 0);
  return map.counts.map((count, i) => {
    const percent = (100 * count) / total;
    const share = percent < 0.05 ? "<0.1%" : `${percent.toFixed(percent < 9.95 ? 1 : 0)}%`;
    return { chip: share, caption: `Class ${i + 1}: ${share}, center ${centerText(map.centers[i])}` };
  });
}

function openDetail(scene, title, map) {
  const mostClasses = 64;
  const dialog = byId("detail");
  dialog.querySelector("h2").textContent = `${index.images[state.place].name}: ${title}`;
  const painted = (alt, how) => {
    const { frame, canvas } = picture(scene, alt);
    paintLabels(canvas, scene, map.labels, how);
    return frame;
  };
  byId("enlarged").replaceChildren(picture(scene, "Original").frame, ...(map ? [painted(title, look())] : []));
  const alone = ({ caption }, i) =>
    element(
      "figure",
      {},
      painted(caption, { ...look(), alone: i + 1 }),
      element("figcaption", {}, swatch(i + 1), caption),
    );
  byId("classes").replaceChildren(...(map ? classesOf(map).slice(0, mostClasses).map(alone) : []));
  dialog.showModal();
}

function cardFrame(title, note) {
  const heading = element("h3", { title: index.methods[title] ?? "" }, title);
  const caption = element("figcaption", {}, heading, element("span", { className: "muted small" }, note));
  return element("figure", { className: "card" }, caption);
}

function classChips(map, choose) {
  let alone = 0;
  const chips = classesOf(map).map(({ chip, caption }, i) => {
    const onclick = () => {
      alone = alone === i + 1 ? 0 : i + 1;
      chips.forEach((other, j) => press(other, j + 1 === alone));
      choose(alone);
    };
    return element("button", { title: caption, ariaPressed: "false", onclick }, swatch(i + 1), chip);
  });
  return element("div", { className: "chips" }, ...chips);
}

// Without a label map, the original.
function pictureCard(scene, title, note, map) {
  const card = cardFrame(title, note);
  const { frame, canvas } = picture(scene, title, "button");
  frame.onclick = () => openDetail(scene, title, map);
  const chart = scene.charts[map ? map.chart : 0];
  const chartHolder = element("div");
  let alone = 0;
  const redraw = () => {
    if (map) paintLabels(canvas, scene, map.labels, { ...look(), alone });
    if (chart) chartHolder.replaceChildren(drawChart(chart, map, byId("logarithmic").checked));
  };
  const choose = (label) => {
    alone = label;
    redraw();
  };
  card.append(frame, chartHolder, map ? classChips(map, choose) : "");
  state.redraws.push(redraw);
  redraw();
  return card;
}

function resultCard(scene, row, result) {
  if (row.error) {
    const card = cardFrame(row.method, "not run");
    card.append(element("p", { className: "muted" }, row.error));
    return card;
  }
  const score = "mean_iou" in row ? ["IoU", row.mean_iou] : ["PSNR", row.psnr];
  const note = `k = ${row.k} · ${score[0]} ${formatted(numberOf(score[1]))}`;
  return pictureCard(scene, row.method, note, result);
}

async function showImage(place) {
  state.place = place;
  const scene = await loadScene(place);
  if (state.place !== place) return;
  const { name, rows } = index.images[place];
  byId("image-name").textContent = name;
  byId("image-facts").textContent = `${scene.shape}, ${scene.type}${scene.volume ? "; middle slices" : ""}`;
  byId("position").textContent = `${place + 1} of ${index.images.length}`;
  icons.forEach((icon, i) => press(icon, i === place));
  byId("icons").scrollLeft = icons[place].offsetLeft - byId("icons").clientWidth / 2;

  state.redraws = [];
  const truthTitle = (i) => (scene.truths.length > 1 ? `Truth ${i + 1}` : "Truth");
  const cards = byId("cards");
  cards.classList.toggle("wide", scene.width > 2 * scene.height);
  cards.classList.toggle("coarse", Math.max(scene.width, scene.height) < 150);
  cards.replaceChildren(
    pictureCard(scene, "Original", ""),
    ...scene.truths.map((truth, i) => pictureCard(scene, truthTitle(i), "", truth)),
    ...rows.map((row, i) => resultCard(scene, row, scene.results[i])),
  );
  if (state.scope === "image") showScores();
}

function showScores() {
  const rows = {
    summary: () => index.summary,
    image: () => index.images[state.place].rows,
    all: () => index.images.flatMap(({ name, rows }, place) => rows.map((row) => ({ ...row, image: name, place }))),
  }[state.scope]();
  table.show(rows, byId("all-scores").checked);
  for (const button of byId("scopes").children) press(button, button.dataset.scope === state.scope);
  const runs = rows.find((row) => row.runs > 1)?.runs;
  const sameK = new Set(rows.filter((row) => !row.error).map((row) => row.k)).size <= 1;
  const subject = { summary: "Means over the images. ", image: `${index.images[state.place].name}. `, all: "" };
  byId("table-note").textContent =
    `${subject[state.scope]}Click a heading to sort.` +
    (state.scope === "all" ? "" : " The best value of a column is shaded.") +
    (sameK ? "" : " Scores against the image favor more classes, so mind k.") +
    (runs ? ` ± is the standard deviation over ${runs} random starts.` : "");
}

function stepImage(step) {
  const shown = icons.flatMap((icon, i) => (icon.hidden ? [] : [i]));
  const ahead = step > 0 ? shown.find((i) => i > state.place) : shown.findLast((i) => i < state.place);
  if (shown.length > 0) showImage(ahead ?? shown.at(step > 0 ? 0 : -1));
}

function describeReport() {
  const options = Object.entries(index.options).map(([name, value]) =>
    value === true ? name : `${name} = ${value}`,
  );
  const counts = `${plural(index.summary.length, "method")} on ${plural(index.images.length, "image")}`;
  byId("facts").textContent = [counts, ...options].join(" · ");
  byId("caveat").textContent = index.caveat && `Note: ${index.caveat}.`;
  const failures = byId("failures");
  failures.hidden = index.failures.length === 0;
  failures.firstChild.textContent = `${plural(index.failures.length, "input")} could not be compared`;
  failures.lastChild.append(...index.failures.map((failure) => element("li", {}, failure)));
  const directions = { "-1": "; lower is better", 1: "; higher is better" };
  for (const { title, help, best } of [...fixedColumns, ...index.scores]) {
    byId("glossary").append(element("dt", {}, title), element("dd", {}, help + (directions[best] ?? "")));
  }
}

const table = new ScoreTable(byId("scores"), byId("more"), async (place) => {
  await showImage(place);
  byId("gallery").scrollIntoView();
});

const icons = index.images.map(({ name }, place) => {
  const { icon } = JSON.parse(byId(`pictures-${place}`).textContent);
  const onclick = () => showImage(place);
  return element("button", { title: name, onclick }, element("img", { src: icon, alt: name }));
});
byId("icons").append(...icons);
byId("picker").hidden = byId("scopes").hidden = index.images.length === 1;

byId("scopes").onclick = ({ target }) => {
  state.scope = target.dataset.scope ?? state.scope;
  showScores();
};
byId("all-scores").onchange = showScores;
byId("controls").oninput = () => {
  byId("opacity").disabled = look().paint !== "colors";
  state.redraws.forEach((redraw) => redraw());
};
byId("previous").onclick = () => stepImage(-1);
byId("next").onclick = () => stepImage(1);
byId("filter").oninput = ({ target }) => {
  for (const icon of icons) icon.hidden = !icon.title.toLowerCase().includes(target.value.toLowerCase());
  if (icons[state.place].hidden) stepImage(1);
};
byId("detail").onclick = ({ target }) => {
  const onBackdrop = target === byId("detail");
  if (onBackdrop) target.close();
};
document.onkeydown = ({ key, target, altKey }) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (step && !altKey && !target.closest("input, select, dialog, table")) stepImage(step);
};

describeReport();
showScores();
await showImage(0);
