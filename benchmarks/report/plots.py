"""The plots, as SVG."""

import matplotlib.pyplot as plt
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from benchmarks.parts import features
from benchmarks.report.tables import distinct, number, where

BLUE, TEAL, ORANGE, RED, GREY = "#1f5fbf", "#0f9d8f", "#e08a1e", "#b8433a", "#777777"
LINES = {
    "SqliteSaver": (RED, "-"),
    "galpi default": (BLUE, "-"),
    "SQLiteSession": (ORANGE, "-"),
    "galpi window": (TEAL, "-"),
    "bare commit": (GREY, ":"),
}
STYLE = {
    "svg.hashsalt": "galpi",  # the same figures then give the same file
    "svg.fonttype": "none",
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "figure.constrained_layout.use": True,
    "grid.color": "#e6e6e6",
}
PLAIN = FuncFormatter(lambda value, _: f"{value:,g}")


def draw(results, folder):
    parts = results["parts"]
    with plt.rc_context(STYLE):
        for name, figure in (
            ("turn", _turns(parts.get("turn", []))),
            ("features", _features(parts.get("features", []))),
            ("doors", _doors_and_stores(parts.get("features", []))),
        ):
            if figure:
                figure.savefig(folder / f"benchmark-{name}.svg", metadata={"Date": None, "Creator": None})
                plt.close(figure)


def _turns(rows):
    if not (names := distinct(rows, "input")):
        return None
    figure, [panels] = plt.subplots(1, len(names), figsize=(9, 3.8), sharey=True, squeeze=False)
    for panel, name in zip(panels, names, strict=True):
        for system, (colour, dashes) in LINES.items():
            if found := where(rows, input=name, system=system):
                points = [[row[key] for row in found] for key in ("size", "median_ms")]
                panel.plot(*points, dashes, marker="o", markersize=4, color=colour, label=system)
        panel.set(title=name, xscale="log", yscale="log", xlabel="messages in the conversation")
        panel.set_xticks(distinct(where(rows, input=name), "size"))
        panel.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        _plain(panel.xaxis, panel.yaxis)
        panel.grid(axis="y")
    panels[0].set_ylabel("median ms a turn (log scale)")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    return figure


def _features(rows):
    if not (groups := features.lines_through(rows, "scale")):
        return None
    rows, (figure, panel) = groups[0], plt.subplots(figsize=(9, 6))
    order = distinct(rows, "feature")
    for scale, colour, marker in zip(
        distinct(rows, "scale"), (TEAL, BLUE, ORANGE, RED, GREY), "os^Dx", strict=False
    ):
        found = where(rows, scale=scale)
        title = scale if found[0]["size"] == features.CROWD else f"{scale} messages"
        places = [order.index(row["feature"]) for row in found]
        panel.scatter([row["median_ms"] for row in found], places, color=colour, marker=marker, label=title)
    panel.set_yticks(
        range(len(order)), [features.label({"feature": name}, "feature").replace("`", "") for name in order]
    )
    panel.set(xscale="log", xlabel="median ms (log scale)", title=_about(rows[0], "door", "store", "input"))
    panel.invert_yaxis()
    _plain(panel.xaxis)
    panel.grid()
    figure.legend(loc="outside right center", frameon=False)
    return figure


def _doors_and_stores(rows):
    turns = [row for row in rows if row["feature"] in ("turn", "window")]
    groups = {axis: found[0] for axis in ("door", "store") if (found := features.lines_through(turns, axis))}
    if not groups:
        return None
    figure, [panels] = plt.subplots(1, len(groups), figsize=(9, 4.6), squeeze=False)
    for panel, (axis, group) in zip(panels, groups.items(), strict=True):
        # The command line starts Python for each turn, and the saver's graph holds every message.
        group = [row for row in group if axis == "store" or row["door"] not in ("cli", "saver")]
        order = distinct(group, axis)
        for feature, colour, shift in (("turn", BLUE, -0.2), ("window", TEAL, 0.2)):
            found = where(group, feature=feature)
            places, values = (
                [order.index(row[axis]) + shift for row in found],
                [r["median_ms"] for r in found],
            )
            bars = panel.barh(places, values, 0.38, color=colour, label=features.LABELS[feature])
            panel.bar_label(bars, list(map(number, values)), padding=3, fontsize=8)
        panel.set_yticks(range(len(order)), [features.label({axis: name}, axis).strip("`") for name in order])
        about = _about(group[0], "store" if axis == "door" else "door", "input", "scale")
        panel.set(xlabel="median ms a turn", title=f"{about} messages")
        panel.margins(x=0.12)
        panel.invert_yaxis()
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
    return figure


def _about(row, *keys):
    return ", ".join(features.label(row, key) for key in keys)


def _plain(*axes):
    for axis in axes:
        axis.set_major_formatter(PLAIN)
        axis.set_minor_formatter(NullFormatter())
