"""The study as a whole in MLflow: its progress in words, and its main figures."""

import base64
import html
import re

from orchestration.analysis.view import StudyView
from orchestration.messages import counted
from orchestration.store import Store, StoredSearch
from orchestration.tracking.content import FINISHED, StudyRuns

FIGURES = 6
FIGURES_PAGE = "figures/all.html"
_PAGE = """<!doctype html><meta charset="utf-8"><title>Figures</title>
<style>body {{font: 14px sans-serif}} figure {{display: inline-block; vertical-align: top}}</style>
{}"""


def as_text(text: str) -> str:
    """One line, in which Markdown and HTML mean nothing."""
    special = r"[\\`*_{}\[\]<>&!|~#$@]|:(?=\S)|(?<=www)\."
    return re.sub(special, lambda found: f"&#{ord(found[0])};", " ".join(text.split()))


def progress(runs: StudyRuns, is_running: bool, missing: int) -> str:
    """`missing` runs are begun, and MLflow lacks their measures."""
    ended = sum(item.status == FINISHED for item in runs.items)
    if ended == len(runs.items):
        text = f"**Finished:** {counted(runs.done, 'trial')}"
    else:
        has_searches = any(isinstance(item.source, StoredSearch) for item in runs.items)
        text = (
            f"**{'Running' if is_running else 'Stopped'}:** {runs.done:,} of "
            f"{'at least ' * has_searches}{counted(runs.wanted, 'trial')}, "
            f"{ended:,} of {counted(len(runs.items), 'cell')}"
        )
    text += f", and **{runs.failed:,} failed**." if runs.failed else "."
    jobs = [job.job for job in runs.store.jobs() if job.study == runs.study.id]
    if jobs and not is_running and ended < len(runs.items):
        text += f" `eda status` tells whether job {jobs[-1]} is queued."
    if missing:
        text += f" This table lacks {counted(missing, 'run')}, which `eda ui` fills in."
    return text


def figures(store: Store, study: int) -> dict[str, bytes]:
    """The report's first figures of success, scaling and running time, and a page of them."""
    from orchestration.report.parts import share_out
    from orchestration.report.sections import runtime, scaling, success
    from orchestration.report.style import paper_style

    view = StudyView(store, study)
    galleries = success.section(view).galleries + scaling.section(view).galleries
    galleries = galleries or runtime.section(view).galleries
    share_out(galleries, FIGURES)
    files, shown = {}, []
    with paper_style():
        for gallery in galleries:
            gallery.fill()
            for number, picture in enumerate(gallery.pictures, 1):
                files[f"figures/{gallery.name}-{number}.svg"] = svg = picture.files["svg"]
                shown.append(
                    f"<figure><figcaption><b>{html.escape(gallery.title)}</b><br>"
                    f"{html.escape(picture.caption)}</figcaption>"
                    f'<img width="{1.6 * picture.points[0]:.0f}" alt="" '
                    f'src="data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"></figure>'
                )
    return files and files | {FIGURES_PAGE: _PAGE.format("\n".join(shown)).encode()}
