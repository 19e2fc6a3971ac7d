"""Tests of `checkthat.corpus.formats.inception`."""

import json
import sys

import pytest
from annotation_helpers import LIES, read_spans
from helpers import write_file

from checkthat.core.archives import build_zip

CUSTOM_LAYER = "webanno.custom.Span"
CHUNK_LAYER = "de.tudarmstadt.ukp.dkpro.core.api.syntax.type.chunk.Chunk"
LEMMA_LAYER = "de.tudarmstadt.ukp.dkpro.core.api.segmentation.type.Lemma"
TYPE_SYSTEM = """<typeSystemDescription xmlns="http://uima.apache.org/resourceSpecifier"><types>
<typeDescription><name>{layer}</name><supertypeName>uima.tcas.Annotation</supertypeName>
<features><featureDescription><name>value</name><rangeTypeName>uima.cas.String</rangeTypeName>
</featureDescription></features></typeDescription></types></typeSystemDescription>"""
XMI = """<xmi:XMI xmlns:xmi="http://www.omg.org/XMI" xmlns:cas="http:///uima/cas.ecore"
xmlns:layer="http:///{package}.ecore" xmi:version="2.0"><cas:NULL xmi:id="0"/>{annotations}
<cas:Sofa xmi:id="1" sofaNum="1" sofaID="_InitialView" mimeType="text"
sofaString="😀 Such lies&#13;&#10;{suffix}"/><cas:View sofa="1" members="{members}"/></xmi:XMI>"""
PROJECT_SPANS = {"a": [(*LIES, "Slogans")], "b": [(*LIES, "Doubt")]}


def build_document(*values, suffix="", layer=CUSTOM_LAYER):
    """Return the files of a document in which "lies" has one annotation for each value."""
    package, _, name = layer.rpartition(".")
    ids = range(2, len(values) + 2)
    annotations = "".join(
        f'<layer:{name} xmi:id="{xmi_id}" sofa="1" begin="8" end="12" value="{value}"/>'
        for xmi_id, value in zip(ids, values, strict=True)
    )
    xmi = XMI.format(
        package=package.replace(".", "/"),
        annotations=annotations,
        suffix=suffix,
        members=" ".join(map(str, ids)),
    )
    return {"TypeSystem.xml": TYPE_SYSTEM.format(layer=layer).encode(), "a.xmi": xmi.encode()}


def build_project():
    states = [("a", "anna", "FINISHED"), ("b", "anna", "FINISHED"), ("b", "ben", "IN_PROGRESS")]
    project = {
        "source_documents": [{"name": "a.txt", "state": "CURATION_FINISHED"}],
        "annotation_documents": [
            {"name": f"{name}.txt", "user": user, "state": state} for name, user, state in states
        ],
    }
    files = {
        f"annotation/{name}.txt/{user}.zip": build_zip(build_document("Doubt", suffix=name))
        for name, user, _ in states
    }
    files["annotation/a.txt/INITIAL_CAS.zip"] = build_zip(build_document("Repetition", suffix="a"))
    files["curation/a.txt/CURATION_USER.zip"] = build_zip(build_document("Slogans", suffix="a"))
    return files | {"exportedproject.json": json.dumps(project).encode()}


@pytest.mark.parametrize("prefix", ["", "project/", "exports/annotation/"])
def test_read_inception_project_zip_prefers_curated_version(tmp_path, prefix):
    files = {prefix + path: data for path, data in build_project().items()}
    files["__MACOSX/._project"] = b"\0"
    assert read_spans(write_file(tmp_path / "project.zip", build_zip(files))) == PROJECT_SPANS


def test_read_inception_project_directory_prefers_curated_version(tmp_path):
    for path, data in build_project().items():
        write_file(tmp_path / path, data)
    assert read_spans(tmp_path) == PROJECT_SPANS


def test_read_inception_built_in_layer_returns_spans(tmp_path):
    path = write_file(tmp_path / "a.zip", build_zip(build_document("Doubt", layer=CHUNK_LAYER)))
    assert read_spans(path) == {"a": [(*LIES, "Doubt")]}


@pytest.mark.parametrize(
    ("layer", "values"), [(LEMMA_LAYER, ("such", "lie", "doubt")), (CUSTOM_LAYER, ("Sarcasm",))]
)
def test_read_inception_without_task_labels_names_layer(cli, layer, values):
    path = write_file("a.zip", build_zip(build_document(*values, layer=layer)))
    result = cli("convert", path, "-o", "corpus.jsonl")
    assert layer.rpartition(".")[2] in result.err
    assert "gold-key" in result.err
    assert cli("convert", path, "-o", "corpus.jsonl", "--label-column", "none").code == 0


def test_read_inception_without_type_system_names_it(cli):
    assert "TypeSystem.xml" in cli("audit", write_file("a.xmi", build_document()["a.xmi"])).err


def test_read_inception_truncated_type_system_fails(cli):
    write_file("TypeSystem.xml", "<cut")
    result = cli("audit", write_file("a.xmi", build_document()["a.xmi"]))
    assert result.code == 1
    assert "a.xmi" in result.err


def test_read_inception_without_cassis_names_extra(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "cassis", None)
    path = write_file("project.zip", build_zip(build_project()))
    assert "checkthat[inception]" in cli("audit", path).err
