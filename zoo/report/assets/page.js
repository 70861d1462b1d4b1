// Renders the charts and the series browser. User text is only ever assigned to textContent.
const LIST_PAGE_SIZE = 100;
const parseJson = (element) => JSON.parse(element.textContent);
const yieldToEventLoop = () => new Promise((resolve) => setTimeout(resolve));
const config = parseJson(document.querySelector("#theme"));

async function renderChart(element, chart) {
  const spec = { ...chart, width: "container", autosize: { type: "fit-x", contains: "padding" } };
  const options = { mode: "vega-lite", renderer: "svg", actions: false, config };
  return (await window.vegaEmbed(element, spec, options)).view;
}

// Decodes a [series, periods] array that `pack_array` encoded.
function unpackArray({ float32, shape }) {
  const text = atob(float32);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return { values: new Float32Array(bytes.buffer), periodCount: shape[1] };
}

async function initSeriesBrowser(data) {
  const [searchInput, matchCount, list, detail] = ["#search", "#match-count", "#list", "#series-detail"].map(
    (selector) => document.querySelector(selector),
  );
  const lines = Object.entries(data.lines).map(([name, line]) => ({ name, start: line.start, ...unpackArray(line) }));
  const searchTexts = data.ids.map((id, index) => `${id} ${data.labels[index]}`.toLowerCase());
  const chart = { ...data.chart, data: { ...data.chart.data, name: "rows" } };
  const view = await renderChart(document.querySelector("#series-chart"), chart);
  let matches = [];

  function showSeries(index) {
    const { value, low, high, mae, baseline_mae: baselineMae } = data.numbers;
    detail.querySelector("h4").textContent = data.ids[index];
    detail.querySelector("p").textContent = [
      data.labels[index] && `${data.labels[index]}.`,
      `Expect ${value[index]} ${data.aggregate}${low ? `, with a range of ${low[index]} to ${high[index]}` : ""}.`,
      mae && mae[index] !== "–"
        ? `Backtests missed by ${mae[index]} per ${data.period}, against ${baselineMae[index]} for “${data.baseline}”.`
        : "",
      data.methods[index] && `Forecast by ${data.methods[index]}.`,
    ].join(" ");
    const rows = data.chart.data.values.map(({ time, label }, step) => {
      const row = { time, label };
      for (const { name, start, periodCount, values } of lines) {
        const number = step >= start && step < start + periodCount ? values[index * periodCount + step - start] : NaN;
        row[name] = Number.isNaN(number) ? null : number;
      }
      return row;
    });
    view.data("rows", rows).resize().runAsync();
    for (const button of list.children) button.ariaCurrent = Number(button.value) === index ? "true" : null;
  }

  function appendListPage() {
    for (const index of matches.slice(list.children.length, list.children.length + LIST_PAGE_SIZE)) {
      const button = Object.assign(document.createElement("button"), { value: index, onclick: () => showSeries(index) });
      for (const textContent of [data.ids[index], data.numbers.value[index]]) {
        button.append(Object.assign(document.createElement("span"), { textContent }));
      }
      list.append(button);
    }
  }

  function filterSeries() {
    const query = searchInput.value.trim().toLowerCase();
    const terms = query.split(/\s+/);
    const isExactMatch = (index) => data.ids[index].toLowerCase() === query;
    matches = [...searchTexts.keys()].filter((index) => terms.every((term) => searchTexts[index].includes(term)));
    matches.sort((left, right) => isExactMatch(right) - isExactMatch(left));
    matchCount.textContent = `${matches.length.toLocaleString("en")} of ${data.ids.length.toLocaleString("en")}, largest first`;
    list.replaceChildren();
    appendListPage();
    detail.style.visibility = matches.length ? "" : "hidden";
    if (matches.length) showSeries(matches[0]);
  }

  searchInput.addEventListener("input", filterSeries);
  list.addEventListener("scroll", () => list.scrollTop + 2 * list.clientHeight > list.scrollHeight && appendListPage());
  filterSeries();
}

// Charts render in document order, but one that enters the viewport moves to the front of the queue.
const renderQueue = [...document.querySelectorAll(".chart")];
const observer = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    const index = renderQueue.indexOf(target);
    if (isIntersecting && index >= 0) renderQueue.unshift(...renderQueue.splice(index, 1));
  }
});
renderQueue.forEach((chart) => observer.observe(chart));

// An error is logged, so that the remaining charts still render.
const seriesData = document.querySelector("#series-data");
if (seriesData) await initSeriesBrowser(parseJson(seriesData)).catch(console.error);
while (renderQueue.length) {
  const chart = renderQueue.shift();
  await renderChart(chart, parseJson(chart)).catch(console.error);
  await yieldToEventLoop();
}
document.body.dataset.rendered = "all";
