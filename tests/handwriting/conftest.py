from xml.sax.saxutils import escape

import pytest

import mmreason
from mmreason.tasks.handwriting.synthetic import generate


def as_inkml(example, segmented):
    tokens, owners = example.gold["tokens"], example.gold["owners"]
    traces = [", ".join(f"{x:.4f} {y:.4f}" for x, y in stroke) for stroke in example.inputs["strokes"]]
    parts = [f'<annotation type="truth">${escape(" ".join(tokens))}$</annotation>']
    parts += [f'<trace id="{i}">{trace}</trace>' for i, trace in enumerate(traces)]
    if segmented:
        leaves = "".join(f'<mi xml:id="s{owner}"/>' for owner in sorted(set(owners)))
        parts.append(f"<annotationXML><math>{leaves}</math></annotationXML>")
        for owner in sorted(set(owners), reverse=True):
            views = "".join(f'<traceView traceDataRef="{i}"/>' for i, other in enumerate(owners) if other == owner)
            label = "-" if tokens[owner] == r"\frac" else escape(tokens[owner])
            parts.append(
                f'<traceGroup><annotation type="truth">{label}</annotation>{views}'
                f'<annotationXML href="s{owner}"/></traceGroup>'
            )
    return f'<ink xmlns="http://www.w3.org/2003/InkML">{"".join(parts)}</ink>'


@pytest.fixture(scope="session")
def crohme(tmp_path_factory):
    """Generated inks in CROHME's layout. Every fourth has no segmentation, and two training files are unusable."""
    root = tmp_path_factory.mktemp("crohme")
    for folder, count in [("TrainINKML/Lab", 40), ("TestINKMLGT", 5), ("TestEM2014GT", 6)]:
        (root / folder).mkdir(parents=True)
        for i, example in enumerate(generate(count, folder)):
            (root / folder / f"{count}_{i}.inkml").write_text(as_inkml(example, i % 4))
    (root / "TrainINKML/Lab/empty.inkml").write_bytes(b"")
    (root / "TrainINKML/Lab/latin.inkml").write_bytes(b"<ink>\xb7</ink>")
    return root


@pytest.fixture(scope="session")
def handwriting_run(crohme, tmp_path_factory):
    out = tmp_path_factory.mktemp("runs")
    overrides = [
        "train.steps=4",
        "train.batch_size=8",
        "validations=1",
        "model.encoder.layers=1",
        "search.max_length=12",
    ]
    mmreason.fit("handwriting", crohme, overrides=overrides, out=out)
    return out


@pytest.fixture(scope="session")
def shipped(repository):
    return mmreason.load(repository / "tasks" / "handwriting" / "model")
