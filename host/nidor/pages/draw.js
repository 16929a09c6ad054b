// Gives ECharts the options that panel.py wrote, with the functions that JSON cannot hold.
// Names reach the page only from these functions, and never through a template or as HTML.

// An open frame holds back the load event, so that what prints a loaded page finds it drawn.
const hold = document.head.appendChild(document.createElement("iframe"));
hold.contentDocument?.open(); // In a sandbox, such as the studio's, it is out of reach.

const unpack = id => {
  const bytes = Uint8Array.from(atob(document.getElementById(id).text), c => c.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
};
const nth = (list, index) => list[index % list.length];
const figures = new Intl.NumberFormat("en", { maximumSignificantDigits: 7 }).format;

function spell(axis, value) {
  if (axis.ticks) return axis.ticks.find(([at]) => Math.abs(at - value) < 1e-6)?.[1] ?? "";
  if (axis.kind == "date") return new Date(value).toISOString().slice(0, 19).replace("T", " ");
  if (axis.kind == "clock") return Math.floor(value / 36e5) + new Date(value).toISOString().slice(13, 19);
  return figures(value) + axis.unit;
}

// A date is an ECharts template. Beside a cut, only the time at which the axis resumes has room.
function tickLabel(axis, value, cut) {
  if (cut?.type == "start") return "";
  if (axis.kind != "date") return spell(axis, value);
  if (cut || value == axis.min) return "{HH}:{mm}\n{d} {MMM} {yyyy}";
  return value % 864e5 ? `{HH}:{mm}${value % 6e4 ? ":{ss}" : ""}\n{d} {MMM}` : "{d} {MMM}\n{yyyy}";
}

// Each shape of a custom series, as an SVG path in pixels.
function outlines({ x, y, stamp, starts, filled }, toPixels) {
  const between = (ends, i, share) => ends[2 * i] + share * (ends[2 * i + 1] - ends[2 * i]);
  return Array.from({ length: stamp ? x.length / 2 : starts.length - 1 }, (_, i) => {
    const [from, to] = stamp ? [2 * i, 2 * i + 2] : starts.slice(i, i + 2);
    if (x.slice(from, to).includes(null) || y.slice(from, to).includes(null)) return "";
    const points = stamp
      ? stamp.map(([u, v]) => [between(x, i, u), between(y, i, v)])
      : x.slice(from, to).map((at, k) => [at, y[from + k]]);
    const pixels = points.map(point => toPixels(point).slice(0, 2).map(at => Math.round(10 * at) / 10));
    return `M${pixels.join("L")}${filled ? "Z" : ""}`;
  });
}

// Thousands of shapes are quick as one path for each colour.
function renderShapes(series, api) {
  const paths = series.colours.map(() => "");
  series.drawn.outlines = outlines(series, api.coord);
  series.drawn.outlines.forEach((outline, i) => (paths[nth(series.shades, i)] += outline));
  const children = series.colours.map((colour, i) => ({
    type: "path",
    shape: { pathData: paths[i] },
    style: { ...series.pen, stroke: colour, fill: series.filled ? colour : "none" },
    emphasisDisabled: true,
  }));
  return { type: "group", children };
}

const probe = Object.assign(document.createElement("canvas").getContext("2d"), { lineWidth: 3 });
let pointer;

function tooltip(chart, all, [xAxis], yAxes, hits) {
  const box = document.createElement("div"), lines = new Set();
  for (const { seriesIndex, dataIndex } of [hits].flat()) {
    const series = all[seriesIndex], shapes = series.drawn, yAxis = yAxes[series.yAxisIndex ?? 0];
    if (!series.names) continue;
    const under = test => shapes.outlines.findLastIndex(path => probe[test](new Path2D(path), ...pointer));
    let i = shapes ? under("isPointInPath") : dataIndex;
    if (shapes && (i < 0 || !series.filled)) i = under("isPointInStroke");
    // ECharts gives the nearest edge of a step, which may be its end.
    if (series.step && chart.convertFromPixel({ xAxisIndex: 0 }, pointer[0]) < series.x[i]) i--;
    if (i < 0 || (series.step && !series.values[i])) continue;
    if (!shapes && !xAxis.ticks && xAxis.show) lines.add(spell(xAxis, series.x[i]));
    if (series.stamp && xAxis.type == "time") lines.add(spell(xAxis, series.x[2 * i]));
    const value = series.values ? series.values[i] : shapes || yAxis.ticks || !yAxis.show ? null : series.y[i];
    const amount = value === null ? "" : figures(value) + (yAxis.inverse ? xAxis : yAxis).unit;
    lines.add([nth(series.names, i), amount].filter(Boolean).join(": "));
  }
  box.innerText = [...lines].filter(Boolean).join("\n");
  return box.innerText && box;
}

function draw(echarts, element, options) {
  const xAxes = options.xAxis ?? options.radiusAxis, yAxes = options.yAxis ?? options.angleAxis;
  for (const axis of [...xAxes, ...yAxes])
    axis.axisLabel.formatter = (value, _, extra) => tickLabel(axis, value, extra?.break);
  for (const series of options.series) {
    const { x, y, colours, shades, texts } = series;
    Object.assign(series, { color: colours[0], emphasis: { disabled: true }, z: series.z ?? 3 });
    if (series.type == "custom") {
      Object.assign(series, { drawn: {}, data: [[xAxes[0].min, yAxes[0].min]] });
      series.renderItem = (_, api) => renderShapes(series, api);
    } else series.data = x.map((at, i) => [at, y[i]]);
    if (series.type != "line") series.tooltip ??= { trigger: "item" };
    if (colours.length > 1 && series.itemStyle) series.itemStyle.color = ({ dataIndex }) => colours[shades[dataIndex]];
    if (texts) series.label.formatter = ({ dataIndex }) => nth(texts, dataIndex);
  }
  const renderer = options.series.some(series => series.large) ? "canvas" : "svg";
  const chart = echarts.init(element, null, { renderer, locale: "EN", devicePixelRatio: 2 });
  chart.setOption({
    ...options,
    animation: false,
    useUTC: true,
    textStyle: { fontFamily: "system-ui, sans-serif" },
    dataZoom: options.dataZoom.map(zoom => ({ ...zoom, type: "inside", filterMode: "none", preventDefaultMouseMove: false })),
    tooltip: {
      trigger: options.series.some(series => series.type == "line" && series.names) ? "axis" : "item",
      axisPointer: { axis: "x" },
      formatter: hits => tooltip(chart, options.series, xAxes, yAxes, hits),
      textStyle: { fontSize: 12 },
      padding: [3, 7],
      appendTo: "main",
      position: ([x, y], _, box) =>
        [element.getBoundingClientRect().left + x < innerWidth / 2 ? x + 14 : x - 14 - box.offsetWidth, y + 14],
      transitionDuration: 0,
    },
  });
  const listen = (type, listener) => element.addEventListener(type, listener, { capture: true, passive: true });
  listen("wheel", event => event.ctrlKey || event.stopPropagation()); // A plain wheel scrolls the page.
  listen("dblclick", () => chart.dispatchAction({ type: "dataZoom", start: 0, end: 100 }));
  for (const type of ["pointermove", "pointerdown"]) listen(type, event => (pointer = [event.offsetX, event.offsetY]));
  // On paper the drawing is scaled, since no script runs between layout and print.
  const fit = () => {
    if (element.clientWidth && element.clientWidth != chart.getWidth()) chart.resize();
    element.querySelector("svg")?.setAttribute("viewBox", `0 0 ${chart.getWidth()} ${chart.getHeight()}`);
  };
  new ResizeObserver(fit).observe(element);
  return chart;
}

try {
  const addresses = {};
  let address;
  for (const [name, source] of Object.entries(await unpack("echarts"))) {
    const linked = source.replace(/from"(\.\/[^"]+)"/g, (_, needed) => `from"${addresses[needed]}"`);
    address = addresses[name] = URL.createObjectURL(new Blob([linked], { type: "text/javascript" }));
  }
  const [{ echarts }, panels] = await Promise.all([import(address), unpack("panels")]);
  for (const figure of document.querySelectorAll("figure")) {
    const charts = [];
    const drawAll = () => {
      for (const element of charts.length ? [] : figure.querySelectorAll(".chart"))
        charts.push(draw(echarts, element, panels[element.dataset.panel]));
      if (figure.matches(".stack"))
        for (const chart of charts)
          chart.off("datazoom").on("datazoom", ({ batch, ...zoom }) => {
            const { start, end } = batch?.[0] ?? zoom;
            for (const other of charts) other.dispatchAction({ type: "dataZoom", start, end }, { silent: true });
          });
    };
    const fold = figure.closest("details:not([open])");
    if (fold) fold.addEventListener("toggle", drawAll, { once: true });
    else await new Promise(done => (drawAll(), setTimeout(done)));
  }
} finally {
  hold.contentDocument?.close();
  hold.remove();
}
