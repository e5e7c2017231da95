
const chartWidth = 300;
const chartMargin = 12;

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

const valueText = (value) => String(+value.toPrecision(5));
const centerText = (center) => center.slice(0, 8).map(valueText).join(", ");

function chartFrame(height, title, parts) {
  const attributes = { class: "chart", viewBox: `0 0 ${chartWidth} ${height}`, role: "img" };
  return shape("svg", { ...attributes, "aria-label": title }, ...parts);
}

function centerDot(cx, cy, result, i) {
  const title = shape("title", {}, `Center ${i + 1}: ${centerText(result.centers[i])}`);
  return shape("circle", { cx, cy, r: 4, fill: cssColor(i + 1) }, title);
}

function histogram({ low, high, counts }, result, logarithmic) {
  const [top, base] = [10, 74];
  const xOf = (value) => chartMargin + ((value - low) / (high - low || 1)) * (chartWidth - 2 * chartMargin);
  const heights = logarithmic ? counts.map(Math.log1p) : counts;
  // A spike, such as a blank background, is cut off, or it would flatten all the rest.
  const [highest, , third] = [...heights].sort((a, b) => b - a);
  const tallest = Math.min(highest, 2 * third || Infinity);
  const step = (high - low) / counts.length;
  const thresholds = result?.marks ?? [];

  const paths = new Map();
  heights.forEach((height, bin) => {
    if (height === 0) return;
    const label = 1 + thresholds.filter((limit) => limit < low + (bin + 0.5) * step).length;
    const y = base - Math.max(0.7, Math.min(1, height / tallest) * (base - top));
    const bar = `M${xOf(low + bin * step)} ${base}V${y}H${xOf(low + (bin + 1) * step)}V${base}z`;
    paths.set(label, (paths.get(label) ?? "") + bar);
  });
  const parts = [...paths].map(([label, d]) => shape("path", { d, fill: result ? cssColor(label) : "gray" }));
  for (const limit of thresholds) {
    const title = shape("title", {}, `Threshold ${valueText(limit)}`);
    parts.push(shape("line", { x1: xOf(limit), x2: xOf(limit), y1: top, y2: base }, title));
  }
  result?.centers.forEach(([center], i) => parts.push(centerDot(xOf(center), base, result, i)));

  const power = 10 ** Math.floor(Math.log10((high - low) / 3));
  const gap = power * [5, 2, 1].find((factor) => power * factor <= (high - low) / 3);
  for (let i = 0, first = Math.ceil(low / gap); i < 10 && (first + i) * gap <= high; i++) {
    const tick = (first + i) * gap;
    const place = { x: xOf(tick), y: base + 16, "text-anchor": "middle" };
    parts.push(shape("text", place, String(+tick.toPrecision(10))));
  }
  return chartFrame(base + 20, "Histogram", parts);
}

// Both axes have one scale, so that distances look as the methods see them.
function scatter({ places, points, shares }, result) {
  const [top, base] = [10, 124];
  const all = [...points, ...(result?.marks ?? [])];
  const [across, up] = [0, 1].map((axis) => {
    const values = all.map((point) => point[axis]);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    return { middle: (low + high) / 2, span: high - low || 1 };
  });
  const scale = Math.min((chartWidth - 2 * chartMargin) / across.span, (base - top) / up.span);
  const placeOf = ([x, y]) => [
    chartWidth / 2 + (x - across.middle) * scale,
    (top + base) / 2 - (y - up.middle) * scale,
  ];

  const paths = new Map();
  points.forEach((point, i) => {
    const label = result?.labels[places[i]];
    paths.set(label, `${paths.get(label) ?? ""}M${placeOf(point)}h0`);
  });
  const dots = { "stroke-width": 2.4, "stroke-linecap": "round", opacity: 0.75 };
  const parts = [...paths].map(([label, d]) =>
    shape("path", { d, stroke: result ? cssColor(label) : "gray", ...dots }),
  );
  result?.marks.forEach((mark, i) => parts.push(centerDot(...placeOf(mark), result, i)));
  const [first, second] = shares.map((share) => `${(100 * Math.abs(share)).toFixed(1)}%`);
  const caption = `Principal components: ${first} and ${second} of variance`;
  parts.push(shape("text", { x: chartWidth / 2, y: base + 16, "text-anchor": "middle" }, caption));
  return chartFrame(base + 20, "Pixels on two principal components", parts);
}

function drawChart(chart, result, logarithmic) {
  return chart.counts ? histogram(chart, result, logarithmic) : scatter(chart, result);
}
