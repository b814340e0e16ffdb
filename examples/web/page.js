const CLASSES = ["t-shirt", "trouser", "pullover", "dress", "coat", "sandal", "shirt", "sneaker",
  "bag", "ankle-boot"];
const SIDE = 28;

const element = (id) => document.getElementById(id);
const say = (text) => { element("status").textContent = text; };
const sheet = element("sheet"), pen = sheet.getContext("2d", { willReadFrequently: true });

const rows = CLASSES.map((name) => {
  const row = element("classes").insertRow();
  row.appendChild(document.createElement("th")).textContent = name;
  const bar = row.insertCell().appendChild(document.createElement("meter"));
  return { bar, figure: row.insertCell() };
});

const model = await import("./fashion.mjs").then(({ load }) => load()).catch((error) => {
  say(`The model did not load. Compile it as the README says. (${error.message})`);
  throw error;
});

/** The mean brightness of each of the sheet's 28 by 28 squares, from 0 to 1. */
function readSheet() {
  const { data, width } = pen.getImageData(0, 0, sheet.width, sheet.height);
  const pixels = new Float32Array(SIDE * SIDE), cell = width / SIDE;
  for (let i = 0; i < width * width; ++i) {
    const row = Math.floor(i / width / cell), column = Math.floor((i % width) / cell);
    const gray = 0.299 * data[4 * i] + 0.587 * data[4 * i + 1] + 0.114 * data[4 * i + 2];
    pixels[row * SIDE + column] += gray / (255 * cell * cell);
  }
  return pixels;
}

function show(shares) {
  rows.forEach(({ bar, figure }, i) => {
    bar.value = shares?.[i] ?? 0;
    figure.textContent = shares ? `${Math.round(100 * shares[i])}%` : "";
  });
  element("answer").textContent = shares ? CLASSES[shares.indexOf(Math.max(...shares))] : "";
}

function classify() {
  const pixels = readSheet(), start = performance.now();
  const [scores] = model.run(pixels);
  say(`The model took ${(performance.now() - start).toFixed(1)} ms.`);
  const weights = scores.map((score) => Math.exp(score - Math.max(...scores)));
  const total = weights.reduce((a, b) => a + b);
  show(weights.map((weight) => weight / total));
}

function clear() {
  pen.fillRect(0, 0, sheet.width, sheet.height);
  show(null);
  say("Ready.");
}

let last = null;
function draw(event) {
  const scale = sheet.width / sheet.clientWidth;
  const point = [event.offsetX * scale, event.offsetY * scale];
  Object.assign(pen, { strokeStyle: "#ccc", lineWidth: 40, lineCap: "round" });
  pen.beginPath();
  pen.moveTo(...(last ?? point));
  pen.lineTo(...(last = point));
  pen.stroke();
  classify();
}

async function showPicture(file) {
  if (!file) return;
  const picture = await createImageBitmap(file).catch(() => null);
  if (!picture) return say(`${file.name} is not a picture that this browser can read.`);
  const scale = sheet.width / Math.max(picture.width, picture.height);
  const width = picture.width * scale, height = picture.height * scale;
  const area = [(sheet.width - width) / 2, (sheet.height - height) / 2, width, height];
  clear();
  pen.save();
  pen.imageSmoothingEnabled = scale < 1;
  pen.drawImage(picture, ...area);
  // The model knows only light things on black, and most photographs are the other way round.
  const corner = pen.getImageData(Math.ceil(area[0]) + 1, Math.ceil(area[1]) + 1, 1, 1).data;
  if (corner[1] > 127) {
    Object.assign(pen, { globalCompositeOperation: "difference", fillStyle: "#fff" });
    pen.fillRect(...area);
  }
  pen.restore();
  classify();
}

sheet.onpointerdown = (event) => {
  sheet.setPointerCapture(event.pointerId);
  last = null;
  draw(event);
};
sheet.onpointermove = (event) => sheet.hasPointerCapture(event.pointerId) && draw(event);
element("clear").onclick = clear;
element("file").onchange = ({ target }) => {
  showPicture(target.files[0]);
  target.value = "";
};
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  showPicture(event.dataTransfer.files[0]);
};
clear();
