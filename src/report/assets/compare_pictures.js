
const cssColor = (label) => `rgb(${index.colors[label]})`;
const swatch = (label) => element("span", { className: "swatch", style: `background:${cssColor(label)}` });

async function unpackLabels(text, pixels) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  const buffer = await new Response(stream).arrayBuffer();
  return buffer.byteLength > pixels ? new Uint16Array(buffer) : new Uint8Array(buffer);
}

// One image's pictures, unpacked only when it is shown.
async function loadScene(place) {
  const scene = JSON.parse(byId(`pictures-${place}`).textContent);
  const { width, height } = scene;
  const image = element("img", { src: scene.image });
  const maps = [...scene.truths, ...scene.results].filter((map) => map.labels);
  const unpack = async (map) => (map.labels = await unpackLabels(map.labels, width * height));
  await Promise.all([image.decode(), ...maps.map(unpack)]);
  const context = element("canvas", { width, height }).getContext("2d");
  context.drawImage(image, 0, 0);
  scene.pixels = context.getImageData(0, 0, width, height).data;
  return scene;
}

// As the image is shown, whatever its type and channels.
function meanColors(scene, labels) {
  const sums = index.colors.map(() => [0, 0, 0, 0]);
  for (let i = 0; i < labels.length; i++) {
    const sum = sums[labels[i]];
    for (let c = 0; c < 3; c++) sum[c] += scene.pixels[4 * i + c];
    sum[3]++;
  }
  return sums.map((sum) => sum.map((part) => part / sum[3]));
}

// With `alone`, that class shows the image itself and all else is dimmed.
function paintLabels(canvas, scene, labels, { paint, opacity, alone }) {
  const { width, height } = scene;
  const layer = new ImageData(width, height);
  const colors = paint === "means" ? meanColors(scene, labels) : index.colors;
  const onEdge = (i) =>
    (i % width > 0 && labels[i - 1] !== labels[i]) || (i >= width && labels[i - width] !== labels[i]);
  const alpha = paint === "colors" ? 255 * opacity : 255;
  const dimming = [16, 20, 28];
  for (let i = 0; i < labels.length; i++) {
    const label = labels[i];
    const dimmed = alone && label !== alone;
    if (!dimmed && (label === 0 || paint === "none" || (paint === "outlines" && !onEdge(i)))) continue;
    const color = dimmed ? dimming : colors[label];
    for (let c = 0; c < 3; c++) layer.data[4 * i + c] = color[c];
    layer.data[4 * i + 3] = dimmed ? 235 : alpha;
  }
  canvas.getContext("2d").putImageData(layer, 0, 0);
}

// The image, under a canvas for its labels.
function picture(scene, alt, tag = "div") {
  const canvas = element("canvas", { width: scene.width, height: scene.height });
  const frame = element(tag, { className: "picture" }, element("img", { src: scene.image, alt }), canvas);
  return { frame, canvas };
}
