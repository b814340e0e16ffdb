"""The results as Markdown tables and as a chart."""

from html import escape

from benchmark.measure import Result, Row

BASELINE = "onnxruntime"
PRECISIONS = {"f32": "f32", "bf16": "tcc in bf16, the others in f32", "int8": "int8"}
COLOURS = ["#0b62d6", "#8a8f98", "#e8710a", "#1a9c6b", "#a557c7", "#c9a400"]


def speedup(row: Row, peer: str, statistic: str = "median_ms") -> float | None:
    own, baseline = (getattr(row.results.get(p, Result()), statistic) for p in (peer, BASELINE))
    return baseline / own if own and baseline else None


def share_of_peak(row: Row) -> float | None:
    milliseconds = row.results.get("tcc", Result()).median_ms
    if not (milliseconds and row.gflop and row.peak_gflops):
        return None
    return 1e3 * row.gflop / milliseconds / row.peak_gflops


def cell(value: float | None, style: str = ".2f") -> str:
    return "-" if value is None else format(value, style)


def table(header: list[str], rows: list[list[str]]) -> str:
    widths = [max(3, *map(len, column)) for column in zip(header, *rows, strict=True)]
    rule = ["-" * widths[0]] + ["-" * (width - 1) + ":" for width in widths[1:]]
    lines = (
        [cells[0].ljust(widths[0]), *map(str.rjust, cells[1:], widths[1:])]
        for cells in (header, rule, *rows)
    )
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def latency_table(rows: list[Row], peers: list[str]) -> str:
    header = ["network", "batch", "threads", *peers]
    header += ["tcc over ORT", "by best times", "tcc of f32 peak", "peak GFLOP/s"]
    return table(
        header,
        [
            [
                *(row.network, str(row.batch), str(row.threads)),
                *(cell(row.results[peer].median_ms) for peer in peers),
                *(cell(speedup(row, "tcc")), cell(speedup(row, "tcc", "min_ms"))),
                *(cell(share_of_peak(row), ".0%"), cell(row.peak_gflops, ".0f")),
            ]
            for row in rows
        ],
    )


def cost_table(rows: list[Row], peers: list[str]) -> str:
    header = ["network", "batch", "runtime", "error", "first result ms", "peak MB"]
    header += ["compile s", "compile MB", "file MB"]
    return table(
        header,
        [
            [
                *(row.network, str(row.batch), peer, cell(result.error, ".1e")),
                *(cell(result.first_result_ms, ".0f"), cell(result.peak_mb, ".0f")),
                *(cell(result.compile_s, ".1f"), cell(result.compile_mb, ".0f")),
                cell(result.file_mb, ".1f"),
            ]
            for row in rows
            if row.threads == rows[0].threads
            for peer in peers
            if not (result := row.results[peer]).failure
        ],
    )


def markdown(rows: list[Row], peers: list[str]) -> str:
    failures = dict.fromkeys(
        f"- {peer}, {row.network}, batch {row.batch}: {result.failure}\n"
        for row in rows
        for peer, result in row.results.items()
        if result.failure
    )
    return (
        f"Median milliseconds per call, {PRECISIONS[rows[0].precision]}:\n\n"
        f"{latency_table(rows, peers)}\n"
        f"Costs, with --threads {rows[0].threads}:\n\n{cost_table(rows, peers)}\n"
        + "".join(failures)
    )


def chart(rows: list[Row], peers: list[str]) -> str:
    """An SVG of each runtime's speed over the baseline's, at the first batch and thread count."""
    rows = [row for row in rows if (row.batch, row.threads) == (rows[0].batch, rows[0].threads)]
    left, top, span, bar = 180, 60, 520, 11
    group = bar * len(peers) + 12
    bottom = top + group * len(rows)
    scale = span / max(1, *(speedup(row, peer) or 0 for row in rows for peer in peers))

    def text(x: float, y: float, words: str, attributes: str = "") -> str:
        return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{escape(words)}</text>'

    def box(x: float, y: float, width: float, height: float, colour: str) -> str:
        return f'<rect x="{x:.0f}" y="{y}" width="{width:.0f}" height="{height}" fill="{colour}"/>'

    setting = f"batch {rows[0].batch}, threads: {rows[0].threads}, {PRECISIONS[rows[0].precision]}"
    title = f"Speed over ONNX Runtime's ({setting})"
    shapes = [box(0, 0, left + span + 50, bottom, "white"), text(left, 20, title, 'font-size="14"')]
    shapes.append(box(left + scale, top - 6, 1, bottom - top, "#bbb"))
    for index, (peer, colour) in enumerate(zip(peers, COLOURS, strict=False)):
        shapes += [
            box(left + 100 * index, 33, 10, 10, colour),
            text(left + 100 * index + 14, 42, peer),
        ]
        for place, row in enumerate(rows):
            y, ratio = top + group * place + bar * index, speedup(row, peer)
            shapes.append(box(left, y, scale * (ratio or 0), bar - 1, colour))
            shapes.append(
                text(left + scale * (ratio or 0) + 4, y + 9, cell(ratio), 'font-size="10"')
            )
    for place, row in enumerate(rows):
        shapes.append(text(left - 8, top + group * (place + 0.5), row.network, 'text-anchor="end"'))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{left + span + 50}" height="{bottom}" '
        'font-family="sans-serif" font-size="12">\n' + "\n".join(shapes) + "\n</svg>\n"
    )
