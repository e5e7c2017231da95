// Lets a reader correct the flags. Each cell's `infected` is isopleth's verdict, and `flagged` theirs.

const byId = (id) => document.getElementById(id);
const { columns, fields } = JSON.parse(byId("data").textContent);
const allCells = fields.flatMap((field) => field.cells);
const rows = document.querySelectorAll("#images tbody tr");
for (const cell of allCells) cell.flagged = cell.infected;
let unsaved = false;

// Halves go to the even digit, as in the command's output.
const percent = new Intl.NumberFormat("en", { minimumFractionDigits: 2, maximumFractionDigits: 2, roundingMode: "halfEven" });

// What was set aside is a red cell only if the reader flags it.
const isCounted = (cell) => cell.flagged || !cell.aside;

// The interval is Wilson's, as in InfectionCount.
function count(cells) {
  const z = 1.959963984540054;
  const n = cells.filter(isCounted).length;
  const k = cells.filter((cell) => cell.flagged).length;
  const middle = (k + (z * z) / 2) / (n + z * z);
  const half = (z * Math.sqrt((k * (n - k)) / n + (z * z) / 4)) / (n + z * z);
  return [n, k, k / n, k === 0 ? 0 : middle - half, k === n ? 1 : middle + half];
}

function tally(cells) {
  const [n, k, ...shares] = count(cells);
  const [share, low, high] = shares.map((value) => `${percent.format(100 * value)}%`);
  return { cells: n, infected: k, parasitemia: share, interval: `${low} to ${high}` };
}

function showCounts(index) {
  for (const [id, text] of Object.entries(tally(allCells))) byId(id).textContent = text;
  const { cells } = fields[index];
  const own = tally(cells);
  Object.values(own).forEach((text, i) => (rows[index].cells[1 + i].textContent = text));
  rows[index].cells[6].textContent = cells.length - own.cells;
  byId("tally").textContent = `${own.infected} of ${own.cells} flagged: ${own.parasitemia} (${own.interval})`;
  const changed = allCells.filter((cell) => cell.flagged !== cell.infected);
  const added = changed.filter((cell) => cell.flagged).length;
  byId("corrections").textContent = changed.length ? `${changed.length - added} rejected, ${added} added` : "";
}

function toggle({ field, cell }) {
  const flagged = (fields[field].cells[cell].flagged = !fields[field].cells[cell].flagged);
  for (const button of document.querySelectorAll(`[data-field="${field}"][data-cell="${cell}"]`)) {
    button.ariaPressed = flagged;
  }
  unsaved = true;
  showCounts(field);
}

function review(index) {
  const { input, width, height, overview, cells } = fields[index];
  const view = byId("field");
  view.replaceChildren(Object.assign(new Image(), { src: overview, alt: "" }));
  cells.forEach((cell, number) => {
    const button = view.appendChild(document.createElement("button"));
    Object.assign(button, { ariaLabel: `Cell ${number + 1}`, ariaPressed: cell.flagged, tabIndex: number ? -1 : 0 });
    button.classList.toggle("aside", Boolean(cell.aside));
    button.title = `Cell ${number + 1}, score ${cell.score.toFixed(2)}`;
    Object.assign(button.dataset, { field: index, cell: number });
    button.style.left = `${(100 * (cell.x + 0.5)) / width}%`;
    button.style.top = `${(100 * (cell.y + 0.5)) / height}%`;
    button.style.width = `${(220 * cell.radius) / width}%`;
  });
  byId("reviewed").textContent = input;
  showCounts(index);
  byId("review").showModal();
  view.querySelector("button").focus();
}

// The nearest cell of its gallery or field that lies in this direction; sideways counts thrice.
function neighbor(button, [dx, dy]) {
  const center = (element) => {
    const { x, y, width, height } = element.getBoundingClientRect();
    return [x + width / 2, y + height / 2];
  };
  const [x0, y0] = center(button);
  let [nearest, least] = [button, Infinity];
  for (const other of button.closest(".gallery, #field").querySelectorAll("button")) {
    const [x, y] = center(other);
    const ahead = (x - x0) * dx + (y - y0) * dy;
    const distance = ahead + 3 * Math.abs((x - x0) * dy - (y - y0) * dx);
    if (ahead > 1 && distance < least) [nearest, least] = [other, distance];
  }
  return nearest;
}

function download(name, lines) {
  const table = new Blob(lines.map((line) => `${line.join(",")}\r\n`), { type: "text/csv" });
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(table), download: name }).click();
}

function saveCells() {
  const lines = [[...columns, "corrected"]];
  for (const { quoted, cells } of fields) {
    cells.filter(isCounted).forEach((cell, number) => {
      const corrected = cell.flagged !== cell.infected;
      const row = { ...cell, input: quoted, cell: number + 1, infected: +cell.flagged };
      if (corrected) Object.assign(row, { parasite_share: 0, stage: "" });
      lines.push([...columns.map((name) => row[name]), +corrected]);
    });
  }
  download("cells.corrected.csv", lines);
  unsaved = false;
}

function saveCounts() {
  download("counts.corrected.csv", [
    ["input", "cell_count", "infected_count", "parasitemia", "interval_low", "interval_high"],
    ...fields.filter(({ cells }) => cells.length).map(({ quoted, cells }) => [quoted, ...count(cells)]),
    ["in all", ...count(allCells)],
  ]);
}

const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

addEventListener("click", ({ target }) => {
  const button = target.closest("[data-cell]");
  if (button) toggle(button.dataset);
});
addEventListener("keydown", (event) => {
  if (!(event.key in DIRECTIONS) || event.altKey || !event.target.matches("[data-cell]")) return;
  event.preventDefault();
  neighbor(event.target, DIRECTIONS[event.key]).focus();
});
addEventListener("beforeunload", (event) => {
  if (unsaved) event.preventDefault();
});
rows.forEach((row, index) => row.querySelector("button")?.addEventListener("click", () => review(index)));
byId("save").addEventListener("click", saveCells);
byId("save-counts").addEventListener("click", saveCounts);
