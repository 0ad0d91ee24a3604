"""Redraw this folder's pictures from the gallery's examples. It needs chromium."""

import runpy
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib
from PIL import Image

from skcalib.report import calibration_report

HERE = Path(__file__).parent
EXAMPLES = HERE.parents[1] / "examples"
# The report is shown as two windows: its opening, and where it has its curves.
WIDTH, HEIGHT, GAP, CURVES_TOP = 900, 1060, 6, 1302


def draw_readme(folder: Path) -> Image.Image:
    """Return the reliability diagrams of the first example."""
    example = runpy.run_path(str(EXAMPLES / "plot_is_my_model_calibrated.py"))
    example["figure"].savefig(folder / "readme.png", dpi=150)
    return Image.open(folder / "readme.png")


def draw_report(folder: Path) -> Image.Image:
    """Return the page of a report on one model."""
    example = runpy.run_path(str(EXAMPLES / "plot_validation_report.py"))
    data = example["data"]
    calibration_report(
        data.y_true,
        {"risk": data.y_proba},
        subgroups={"sex": example["sex"]},
        groups=data.groups,
        thresholds=[0.1],
        outcome_name="died",
    ).to_html(folder / "report.html")
    command = ["chromium", "--headless", "--no-sandbox", "--hide-scrollbars"]
    command += [f"--window-size={WIDTH},4000", "--screenshot=page.png", "report.html"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    page = Image.open(folder / "page.png")
    both = Image.new("RGB", (2 * WIDTH + GAP, HEIGHT), "grey")
    for left, top in (0, 0), (WIDTH + GAP, CURVES_TOP):
        both.paste(page.crop((0, top, WIDTH, top + HEIGHT)), (left, 0))
    return both


if __name__ == "__main__":
    matplotlib.use("agg")
    with TemporaryDirectory() as folder:
        for name, draw in ("readme", draw_readme), ("report", draw_report):
            # A palette makes the file a third of the size, and looks the same.
            picture = draw(Path(folder)).convert("RGB").quantize(128)
            picture.save(HERE / f"{name}.png", optimize=True)
